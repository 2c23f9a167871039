"""Run hooks as Claude Code does, for `hookwatch replay` and `hookwatch test`."""
