-- The time that agents waited for hooks, and all the time that they worked.
-- An agent works during its turns, except while it waits for a person or for a subagent.
$hook_time
, spans AS (
    SELECT session_id, agent_id, 'hook' AS kind, started_at, ended_at
    FROM hook_time WHERE awaited
    UNION ALL SELECT session_id, NULL, 'work', started_at, ended_at FROM turns
    UNION ALL SELECT session_id, agent_id, 'work', started_at, ended_at FROM agents
    UNION ALL SELECT session_id, agent_id, 'pause', asked_at, resolved_at FROM permissions
    UNION ALL SELECT session_id, agent_id, 'pause', started_at, ended_at FROM tool_calls
    WHERE tool_name IN ('Agent', 'Task')
), edges AS (
    SELECT session_id, agent_id, kind, unnest([1, -1]) AS change, unnest([
        spans.started_at,
        greatest(spans.started_at, coalesce(spans.ended_at, last_activity_at))
    ]) AS ts
    FROM spans
    JOIN sessions USING (session_id)
    WHERE true
        AND spans.started_at >= $since
        AND session_id IN $sessions
), periods AS (
    -- From each edge to the next, a running sum says which kinds of span are open.
    SELECT
        epoch_ms(lead(ts) OVER thread) - epoch_ms(ts) AS length_ms,
        sum(if(kind = 'hook', change, 0)) OVER thread > 0 AS in_hook,
        sum(if(kind = 'work', change, 0)) OVER thread > 0 AS in_turn,
        sum(if(kind = 'pause', change, 0)) OVER thread > 0 AS paused
    FROM edges
    WINDOW thread AS (PARTITION BY session_id, agent_id ORDER BY ts)
)
SELECT
    coalesce(sum(length_ms) FILTER (in_hook), 0)::BIGINT AS hook_ms,
    coalesce(sum(length_ms) FILTER (in_hook OR (in_turn AND NOT paused)), 0)::BIGINT AS working_ms,
    EXISTS (FROM hook_time WHERE awaited AND source IN ('estimated', 'transcript')) AS estimated
FROM periods
