-- What the mod records: every hook run, and the use of the subscription's limits.
ALTER TABLE hook_runs ADD COLUMN event_id VARCHAR;
ALTER TABLE hook_runs ADD COLUMN stdout VARCHAR;
ALTER TABLE hook_runs ADD COLUMN stderr VARCHAR;
ALTER TABLE hook_runs ADD COLUMN source VARCHAR DEFAULT 'transcript';
COMMENT ON TABLE hook_runs IS 'A run of one of the user''s own hooks. With the mod, every run of a shell command has a row. Without it, a silent success leaves no trace, except on Stop.';
COMMENT ON COLUMN hook_runs.ts IS 'When the run ended, or when Claude Code recorded its result.';
COMMENT ON COLUMN hook_runs.command IS 'The hook''s command as written, or its URL, prompt or MCP tool. A transcript may give its statusMessage instead, or nothing.';
COMMENT ON COLUMN hook_runs.event_id IS 'The row of events that the hook got as input. NULL if only the transcript shows the run.';
COMMENT ON COLUMN hook_runs.stdout IS 'What a traced run printed. Of long output, the start and the end.';
COMMENT ON COLUMN hook_runs.stderr IS 'What a traced run printed on stderr. Of long output, the start and the end.';
COMMENT ON COLUMN hook_runs.source IS 'traced (the mod''s wrapper ran it), measured (the mod timed its event, on which it was the only hook not traced) or transcript.';

CREATE TABLE plan_limits (
    session_id VARCHAR,
    ts TIMESTAMPTZ,
    period VARCHAR,
    used_percent DOUBLE,
    resets_at TIMESTAMPTZ
);
COMMENT ON TABLE plan_limits IS 'A reading of how much of a subscription''s limit is used. It needs the mod.';
COMMENT ON COLUMN plan_limits.session_id IS 'The session that took the reading. The limit is shared by the whole account.';
COMMENT ON COLUMN plan_limits.ts IS 'When the reading was taken.';
COMMENT ON COLUMN plan_limits.period IS 'five_hour or seven_day.';
COMMENT ON COLUMN plan_limits.used_percent IS 'How much of the limit is used, from 0 to 100.';
COMMENT ON COLUMN plan_limits.resets_at IS 'When the period ends and its use returns to zero.';
