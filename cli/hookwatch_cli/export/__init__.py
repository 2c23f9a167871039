"""Export to a folder, a database file or an OpenTelemetry backend."""
