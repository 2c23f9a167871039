"""Text for people: wording, tables and output formats."""
