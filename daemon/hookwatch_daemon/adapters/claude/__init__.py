"""Claude Code's hook payloads, transcripts and status files, as signals."""
