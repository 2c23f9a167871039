"""Static analysis of a hook's command and of the scripts that it starts. Nothing is run."""
