-- One row per video with regions, with its rows of the table `region_claims`. Ids change whenever regions are redone.
SELECT video_id, first_id, regions, claims
FROM (SELECT video_id, min(tracklet_id) AS first_id, count(*) AS regions FROM regions GROUP BY video_id)
LEFT JOIN (
    SELECT video_id, list(concat_ws(' ', kind, frame, label) ORDER BY kind, frame, label) AS claims
    FROM region_claims
    WHERE kind <> 'correction'
    GROUP BY video_id
) USING (video_id)
ORDER BY video_id
