-- One row per video in `named_boxes` or `known_bags`, with a digest of those rows. Scores count to two places.
SELECT video_id, sum(digest)
FROM (
    SELECT video_id, hash(frame, label, track_id, floor(100 * score), box_xyxy) AS digest FROM named_boxes
    UNION ALL
    SELECT video_id, hash(bag_id, label, track_id, floor(100 * chance), judged) FROM known_bags
)
GROUP BY video_id
