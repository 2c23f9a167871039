"""Hook payloads, transcript lines and the client's other files, as signals."""
