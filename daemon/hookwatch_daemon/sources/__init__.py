"""The spool, transcripts, status files and processes, read into typed signals."""
