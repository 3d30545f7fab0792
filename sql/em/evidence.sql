-- One row per term and category that are ever near each other: the log of how much likelier the term's timing is
-- if it means that category than if it means nothing. A mention then points at the screen with the chance $pointing.
WITH mentions AS (
    SELECT term, category, weight, sum((($lag_chances::DOUBLE[])[lag] * lift)::DECIMAL(18, 6))::DOUBLE AS lift
    FROM em_presence
    GROUP BY keyword_id, term, category, weight
),
said AS (SELECT term, sum(weight)::DOUBLE AS times FROM em_mentions GROUP BY term)
SELECT term, category,
    sum((weight * ln(1 + lift * $pointing / (1 - $pointing)))::DECIMAL(18, 6))::DOUBLE
        + any_value(times) * ln(1 - $pointing) AS evidence
FROM mentions
JOIN said USING (term)
GROUP BY term, category
ORDER BY term, category
