"""Long work that the recorder does in small steps, between live events."""
