"""One video's files in, Arrow batches out."""
