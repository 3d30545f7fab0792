-- One row: the id of the newest correction, or null.
SELECT max(correction_id) FROM corrections
