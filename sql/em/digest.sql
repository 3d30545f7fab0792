-- One row per kind of input to the EM, with a digest of it. Ids change whenever tracklets are redone.
WITH taking_part AS (
    SELECT tracklet_id FROM figure_tracklets
    WHERE video_id IN (SELECT video_id FROM keywords UNION SELECT video_id FROM verdicts)
)
SELECT 'tracklets', count(*), sum(hash(tracklet_id)) FROM taking_part
UNION ALL
SELECT 'keywords', count(*), sum(hash(k)) FROM keywords k
UNION ALL
SELECT 'verdicts', count(*), sum(hash(tracklet_id, label)) FROM verdicts SEMI JOIN taking_part USING (tracklet_id)
ORDER BY 1
