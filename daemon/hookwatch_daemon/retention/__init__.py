"""Erase history: forget, prune and the retention timer."""
