"""How rows look: pure functions from data to styled lines."""
