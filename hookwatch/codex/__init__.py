"""Codex's rules for hooks, as observed on 0.173 and 0.177."""
