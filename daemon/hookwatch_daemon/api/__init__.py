"""HTTP on the Unix socket: intake, queries, the live stream and control."""
