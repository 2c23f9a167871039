CREATE TABLE hook_waits (
    session_id VARCHAR,
    event_id VARCHAR,
    agent_id VARCHAR,
    event VARCHAR,
    tool_use_id VARCHAR,
    ts TIMESTAMPTZ,
    duration_ms BIGINT,
    source VARCHAR
);
COMMENT ON TABLE hook_waits IS 'An event on which the agent waited for the user''s own hooks.';
COMMENT ON COLUMN hook_waits.session_id IS 'The session that this row belongs to.';
COMMENT ON COLUMN hook_waits.event_id IS 'The row of events that the hooks got as input.';
COMMENT ON COLUMN hook_waits.agent_id IS 'The subagent, or NULL on the main thread.';
COMMENT ON COLUMN hook_waits.event IS 'The hook event, such as PreToolUse.';
COMMENT ON COLUMN hook_waits.tool_use_id IS 'The tool call that the hooks ran for.';
COMMENT ON COLUMN hook_waits.ts IS 'When the wait began.';
COMMENT ON COLUMN hook_waits.duration_ms IS 'The time until the slowest hook ended. The waits of parallel tool calls overlap.';
COMMENT ON COLUMN hook_waits.source IS 'measured (the mod timed it) or estimated (from the gap until the agent''s next step).';
