-- Your own hooks, ranked by wait_ms: how long each kept the agent waiting.
-- estimated: some of the times are estimates. inferred: some runs were named from today's settings.
-- If the hook is unknown, command is NULL and candidates lists those that it could be.
$hook_time
SELECT
    event,
    command,
    count(*) FILTER (is_run) AS runs,
    count(*) FILTER (outcome IN ('error', 'timeout')) AS failures,
    count(*) FILTER (outcome = 'blocked') AS blocked,
    round(quantile_cont(duration_ms, 0.5), 2) AS p50_ms,
    round(quantile_cont(duration_ms, 0.95), 2) AS p95_ms,
    max(duration_ms) AS max_ms,
    arg_max(if(outcome IN ('error', 'timeout'), coalesce(nullif(output, ''), outcome), NULL), ts)
        AS last_failure,
    count(*) FILTER (outcome = 'timeout') AS timeouts,
    sum(wait_ms)::BIGINT AS wait_ms,
    if(count(DISTINCT project) = 1, any_value(project), NULL) AS project,
    count(DISTINCT project) AS projects,
    bool_or(source = 'estimated') AS estimated,
    bool_or(inferred) AS inferred,
    candidates
FROM hook_time
GROUP BY event, command, candidates
    , $group
ORDER BY sum(wait_ms) DESC, failures DESC, runs DESC, event, command, candidates, project
