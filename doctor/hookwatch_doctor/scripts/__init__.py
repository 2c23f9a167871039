"""What a hook's command runs, and what can be told from the text of those scripts."""
