"""All that runs inside Claude Code (the shim, the mod and its wrapper), and their installer."""
