-- One row per film and keyword, in the order of `term`.
SELECT video_id, keyword, min(head) AS head, max(score)::DOUBLE AS score
FROM em_mentions
GROUP BY term, video_id, keyword
ORDER BY term
