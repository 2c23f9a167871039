"""DuckDB: migrations, the one writer and read-only queries."""
