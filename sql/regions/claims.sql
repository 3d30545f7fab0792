-- One row per claim that a video with regions shows a label: anywhere in it, or on one key `frame`.
-- `figure_labels` holds the EM's rows of `labels`.
SELECT label, video_id, NULL::INTEGER AS frame, 'tag' AS kind FROM tags SEMI JOIN regions USING (video_id) WHERE label <> ''
UNION
SELECT keyword, video_id, NULL, 'caption' FROM caption_keywords
UNION
SELECT label, video_id, p.frame, 'narration'
FROM figure_labels
SEMI JOIN narrated_videos USING (video_id)
JOIN proposals p USING (tracklet_id, video_id)
SEMI JOIN regions USING (video_id, frame)
WHERE iteration = (SELECT max(iteration) FROM figure_labels) AND score >= 0.5
UNION
-- The EM names only what stands out, so a noun that it left is tried on the key frames that show while it is said.
-- A compound whose head it named is taken for the same thing.
SELECT keyword, video_id, frame, 'mention'
FROM (
    FROM keywords SEMI JOIN narrated_videos USING (video_id)
    WHERE via = 'noun' AND keyword NOT IN (SELECT label FROM figure_labels)
        AND head NOT IN (SELECT label FROM figure_labels)
    QUALIFY count(*) OVER (PARTITION BY video_id, keyword) > 1
) k
JOIN (
    SELECT video_id, frame, min(start_s) AS start_s, max(end_s) AS end_s
    FROM regions JOIN tracklets USING (tracklet_id, video_id)
    GROUP BY ALL
) f USING (video_id)
WHERE (k.start_s + k.end_s) / 2 BETWEEN f.start_s AND f.end_s
UNION
SELECT label, video_id, frame, 'correction' FROM judged_regions WHERE label IS NOT NULL
ORDER BY ALL
