"""The tmux that sessions run in: who is looking at which pane, and how to go to one."""
