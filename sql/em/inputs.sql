-- One row: whether the lake has any narration, and any keywords.
SELECT EXISTS (FROM cues) AS cues, EXISTS (FROM keywords) AS keywords
