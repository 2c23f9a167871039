"""Answer prompts and break Stop loops, through the shims that wait for the daemon."""
