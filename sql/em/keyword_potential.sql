-- One row per tracklet and category that the words said near the tracklet mean, with how many such mentions there are.
WITH near AS (
    SELECT tracklet, keyword_id, sum(($lag_chances::DOUBLE[])[lag]::DECIMAL(9, 6)) AS nearness FROM em_pairs GROUP BY ALL
)
SELECT tracklet, category, sum((probability * weight * nearness)::DECIMAL(18, 6))::DOUBLE AS mentions
FROM near
JOIN em_mentions USING (keyword_id)
JOIN em_meanings USING (term)
GROUP BY ALL
ORDER BY ALL
