-- One row per label that a correction names, unless that correction is among $seen.
SELECT DISTINCT coalesce(f.label, word)
FROM (SELECT unnest([label, old_label]) AS word FROM corrections WHERE NOT list_contains($seen, correction_id))
LEFT JOIN folded_words f USING (word)
WHERE word IS NOT NULL
