-- One row per lag that explains some mentions of `em_meanings`, with how many.
WITH explained AS (
    SELECT lag, weight * probability AS mentions, (($lag_chances::DOUBLE[])[lag] * lift)::DECIMAL(18, 6) AS support,
        support / ((1 - $pointing) / $pointing + sum(support) OVER (PARTITION BY keyword_id, category)) AS share
    FROM em_presence
    JOIN em_meanings USING (term, category)
)
SELECT lag, sum((mentions * share)::DECIMAL(18, 6))::DOUBLE AS mentions FROM explained GROUP BY lag
