"""Name objects from narration (Chen et al. 2017, section 6)."""
