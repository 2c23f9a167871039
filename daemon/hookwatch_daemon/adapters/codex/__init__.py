"""Codex CLI: its hook payloads, and its transcripts, which it calls rollouts."""
