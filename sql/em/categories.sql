-- One row per category and keyword: the chance that a mention of the word, in any film, means the category.
WITH said AS (
    SELECT term, keyword, count(*) / sum(count(*)) OVER (PARTITION BY keyword) AS share
    FROM em_mentions
    GROUP BY term, keyword
)
SELECT category, keyword, sum((share * probability)::DECIMAL(9, 6))::DOUBLE AS probability
FROM em_meanings
JOIN said USING (term)
GROUP BY ALL
ORDER BY ALL
