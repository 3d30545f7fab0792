"""Turn results into training sets and pictures."""
