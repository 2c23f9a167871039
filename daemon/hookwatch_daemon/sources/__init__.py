"""Readers of the spool, of transcripts and of the process table."""
