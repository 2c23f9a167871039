-- Stop loops, newest first. One block is not yet a loop.
-- A cost is an estimate at list price in USD, from the first block on. NULL means unknown.
SELECT
    loops.started_at,
    project,
    session_id,
    agent_id,
    blocks,
    tool_calls,
    epoch_ms(coalesce(loops.ended_at, last_block_at)) - epoch_ms(loops.started_at) AS duration_ms,
    loops.cost_usd,
    stuck,
    outcome,
    hooks,
    last_reason
FROM stop_loops AS loops
LEFT JOIN sessions USING (session_id)
WHERE blocks >= 2
    AND loops.started_at >= $since
    AND session_id IN $sessions
ORDER BY loops.started_at DESC, session_id, loops.id
