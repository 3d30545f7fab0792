"""The query API and the viewer."""
