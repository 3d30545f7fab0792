"""The jobs that fill a lake: ingest, training and prediction."""
