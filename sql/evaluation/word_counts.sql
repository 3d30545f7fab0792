-- One row per category in `members`: the keyword that is said most often while one of them is on screen.
-- Only the words themselves count, not the pronouns and names that were traced to them.
SELECT m.category_id, k.keyword AS label
FROM members m
JOIN keywords k ON k.video_id = m.video_id AND k.start_s < m.end_s AND m.start_s < k.end_s
WHERE k.via IN ('noun', 'sound')
GROUP BY m.category_id, k.keyword
QUALIFY row_number() OVER (
    PARTITION BY m.category_id ORDER BY count(DISTINCT k.keyword_id) DESC, max(k.score) DESC, k.keyword
) = 1;
