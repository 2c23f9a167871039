"""Which hooks apply in a project, and which files they come from."""
