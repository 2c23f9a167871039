WITH fresh AS (
    SELECT unnest(
        from_json($3, '[{"s": "VARCHAR", "m": "VARCHAR", "t": "TIMESTAMPTZ"}]'), recursive := true
    )
)
SELECT DISTINCT fresh.s, usage.session_id
FROM usage
JOIN fresh ON usage.message_id = fresh.m AND usage.ts = fresh.t AND usage.session_id <> fresh.s
WHERE usage.ts BETWEEN $1 AND $2
