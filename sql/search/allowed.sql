-- One row per searched row that passes the user's filter. The line breaks keep a comment in it from eating the rest.
SELECT video_id, {key}::BIGINT AS key
FROM searched AS {among}
WHERE (
{where}
)
