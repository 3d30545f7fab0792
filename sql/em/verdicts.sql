-- One row per corrected tracklet. `label` is null where the user rejected it.
SELECT tracklet, label FROM verdicts JOIN em_tracklets USING (tracklet_id) ORDER BY tracklet
