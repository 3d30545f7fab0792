-- One row per segmented video, with digests of its words. Ids change whenever segments are redone.
SELECT video_id, first_id, tags, words
FROM (SELECT video_id, min(first_segment_id) AS first_id FROM segment_maps GROUP BY video_id)
LEFT JOIN (SELECT video_id, sum(hash(label)) AS tags FROM tags GROUP BY video_id) USING (video_id)
LEFT JOIN (SELECT video_id, sum(hash(keyword)) AS words FROM keywords GROUP BY video_id) USING (video_id)
ORDER BY video_id
