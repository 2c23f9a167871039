"""Whether a hook's matcher and `if` rule match an event."""
