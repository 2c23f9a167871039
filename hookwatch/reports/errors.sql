-- API errors, failed tools and failed hooks, grouped by the start of their message.
-- Messages that differ only in numbers are one group. error is the latest of its variants.
WITH failures AS (
    SELECT 'api' AS source, 'turn' AS name, error, session_id, coalesce(ended_at, started_at) AS ts
    FROM turns
    WHERE outcome = 'failed'
        AND ts >= $since
    UNION ALL
    SELECT 'api', 'subagent', error, session_id, coalesce(ended_at, started_at) AS ts
    FROM agents
    WHERE error IS NOT NULL
        AND ts >= $since
    UNION ALL
    SELECT 'tool', tool_name, error, session_id, started_at
    FROM tool_calls
    WHERE outcome IN ('failed', 'invalid')
        AND started_at >= $since
    UNION ALL
    SELECT 'hook', coalesce(command, event), coalesce(nullif(output, ''), outcome), session_id, ts
    FROM hook_runs
    WHERE outcome IN ('error', 'timeout')
        AND ts >= $since
)
SELECT
    source,
    name,
    count(*) AS count,
    count(DISTINCT session_id) AS sessions,
    max(ts) AS last_seen,
    replace(left(arg_max(error, ts), 160), chr(10), ' ') AS error,
    count(DISTINCT left(error, 160)) AS variants
FROM failures
WHERE session_id IN $sessions
GROUP BY source, name, left(regexp_replace(failures.error, '[0-9]+([.,][0-9]+)*', '0', 'g'), 160)
ORDER BY count DESC, last_seen DESC, source, name, error
