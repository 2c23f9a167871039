"""`hookwatch test`: run the cases in `hook-tests/*.yaml` against a project's hooks."""
