"""One module per table, which derives its rows from signals."""
