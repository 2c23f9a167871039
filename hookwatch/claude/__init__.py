"""Facts about Claude Code, as data."""
