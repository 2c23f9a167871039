"""Take the data elsewhere: into a folder, a database file or an OpenTelemetry backend."""
