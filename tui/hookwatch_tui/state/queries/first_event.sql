-- DuckDB answers this from its statistics, without a scan.
SELECT min(ts) AS ts FROM events
