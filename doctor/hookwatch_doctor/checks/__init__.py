"""The checks of `hookwatch doctor`, one module per kind of fault. `rules.py` lists the rules."""
