"""Why a hook did nothing: `diagnose`, `explain` and `replay`. Nothing here prints."""
