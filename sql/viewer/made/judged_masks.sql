-- One row per corrected mask, kept so that its box is matched once and not for every request.
CREATE OR REPLACE TABLE judged_masks AS FROM mask_verdicts
