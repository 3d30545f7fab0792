"""Pretrained networks and the two learners: a DuckDB connection in, Arrow batches out."""
