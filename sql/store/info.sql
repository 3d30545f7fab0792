-- One row per line of `lake info`, from a list for each column.
SELECT
    unnest($1::VARCHAR[]) AS item, unnest($2::BIGINT[]) AS rows, unnest($3::DOUBLE[]) AS megabytes,
    unnest($4::VARCHAR[]) AS note
