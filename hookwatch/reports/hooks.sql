-- Your own hooks: those that fail, then the slowest.
-- A run that succeeds in silence leaves no trace, except on Stop, so it is not counted.
SELECT
    event,
    command,
    count(*) AS runs,
    count(*) FILTER (outcome IN ('error', 'timeout')) AS failures,
    count(*) FILTER (outcome = 'blocked') AS blocked,
    round(quantile_cont(duration_ms, 0.5), 2) AS p50_ms,
    round(quantile_cont(duration_ms, 0.95), 2) AS p95_ms,
    max(duration_ms) AS max_ms,
    arg_max(if(outcome IN ('error', 'timeout'), coalesce(nullif(output, ''), outcome), NULL), ts)
        AS last_failure
FROM hook_runs
WHERE true
    AND ts >= $since
    AND session_id IN $project
GROUP BY event, command
ORDER BY failures > 0 DESC, p95_ms DESC NULLS LAST, runs DESC, event, command
