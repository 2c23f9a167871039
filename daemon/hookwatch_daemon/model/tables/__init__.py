"""Rows from accumulated signals, a module per table."""
