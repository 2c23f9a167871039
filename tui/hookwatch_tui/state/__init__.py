"""The dashboard's data, and the code that fetches it. Nothing here draws."""
