-- One row per hit, best first, with the columns of what it found.
SELECT hits.rank, hits.similarity, searched.*
FROM hits
JOIN searched USING (video_id, {key})
ORDER BY hits.rank
