-- One row per mention and tracklet that it is tied to: those of the category that the word most likely means, which
-- are on screen as it is said or else at the likeliest lag.
SELECT keyword_id, tracklet, video_id, keyword,
    probability * if(lag = $no_lag, 1, ($lag_chances::DOUBLE[])[lag] / list_max($lag_chances::DOUBLE[])) AS score
FROM em_pairs
JOIN em_assigned USING (tracklet)
JOIN em_mentions USING (keyword_id)
JOIN em_meanings USING (term, category)
WHERE probability > 0.5
QUALIFY rank() OVER (PARTITION BY keyword_id ORDER BY lag = $no_lag DESC, score DESC, lag) = 1
ORDER BY keyword_id, tracklet
