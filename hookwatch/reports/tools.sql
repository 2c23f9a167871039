-- Calls of each tool. The times are of calls that ran.
SELECT
    tool_name,
    count(*) AS calls,
    count(*) FILTER (outcome = 'failed') AS failures,
    count(*) FILTER (outcome = 'denied') AS denied,
    count(*) FILTER (outcome = 'invalid') AS invalid,
    round(quantile_cont(duration_ms, 0.5), 2) AS p50_ms,
    round(quantile_cont(duration_ms, 0.95), 2) AS p95_ms,
    sum(duration_ms)::BIGINT AS total_ms
FROM tool_calls
WHERE true
    AND started_at >= $since
    AND session_id IN $sessions
GROUP BY tool_name
ORDER BY calls DESC, tool_name
