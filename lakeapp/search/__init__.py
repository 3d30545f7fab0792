"""Nearest-neighbour search over a lake's vectors."""
