"""Subtitles, keywords and tags."""
