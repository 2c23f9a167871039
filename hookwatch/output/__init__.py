"""Presenting data: safe text, tables, file formats and data frames."""
