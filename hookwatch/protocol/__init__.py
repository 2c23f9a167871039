"""What crosses the daemon's socket, and how."""
