SELECT
    event,
    command,
    count(*) AS runs,
    count(*) FILTER (outcome = 'blocked') AS blocks,
    count(*) FILTER (outcome = 'error') AS failures,
    count(*) FILTER (outcome = 'timeout') AS timeouts,
    quantile_cont(duration_ms, 0.5) AS p50_ms,
    quantile_cont(duration_ms, 0.95) AS p95_ms,
    max(ts) AS last_run_at,
    max(ts) FILTER (outcome IN ('error', 'timeout')) AS last_error_at,
    arg_max(
        CASE
            WHEN outcome = 'timeout' THEN 'timed out'
            ELSE concat_ws(': ', 'exit ' || exit_code, nullif(output, ''))
        END,
        ts
    ) FILTER (outcome IN ('error', 'timeout')) AS last_error
FROM hook_runs
WHERE ts >= $since
GROUP BY ALL
ORDER BY failures + timeouts DESC, runs DESC, event, command
