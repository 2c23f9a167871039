"""What the dashboard knows, and how it finds out. Nothing here draws."""
