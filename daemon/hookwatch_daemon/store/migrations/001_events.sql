-- The record itself, and what the daemon needs to carry on after a restart.

CREATE TABLE events (
    id VARCHAR,
    ts TIMESTAMPTZ,
    host VARCHAR,
    session_id VARCHAR,
    agent_id VARCHAR,
    event VARCHAR,
    tool_name VARCHAR,
    tool_use_id VARCHAR,
    cwd VARCHAR,
    summary VARCHAR,
    client_pid INTEGER,
    client_started BIGINT,
    tmux_pane VARCHAR,
    env JSON,
    fault VARCHAR,
    payload JSON USING COMPRESSION zstd
);
COMMENT ON TABLE events IS 'A hook call.';
COMMENT ON COLUMN events.id IS 'Unique, and sorts in the order in which the shim saw the events.';
COMMENT ON COLUMN events.ts IS 'When the shim saw the event, however late it was stored.';
COMMENT ON COLUMN events.host IS 'The machine on which the hook ran.';
COMMENT ON COLUMN events.session_id IS 'The session, if the payload names one.';
COMMENT ON COLUMN events.agent_id IS 'The subagent; NULL on the main thread.';
COMMENT ON COLUMN events.event IS 'The hook event''s name, such as PreToolUse, as the client sent it.';
COMMENT ON COLUMN events.tool_name IS 'The tool, on tool events.';
COMMENT ON COLUMN events.tool_use_id IS 'The tool call. PermissionRequest has none.';
COMMENT ON COLUMN events.cwd IS 'The client''s working directory.';
COMMENT ON COLUMN events.summary IS 'One line on what happened, such as the command or the prompt.';
COMMENT ON COLUMN events.client_pid IS 'The client''s process id.';
COMMENT ON COLUMN events.client_started IS 'When that process started, in clock ticks since boot (Linux only). It tells the client from a later process with its pid.';
COMMENT ON COLUMN events.tmux_pane IS 'The tmux pane in which the client runs.';
COMMENT ON COLUMN events.env IS 'The allow-listed variables of the hook''s environment.';
COMMENT ON COLUMN events.fault IS 'Why the payload is not a JSON object within the limits; NULL if it is. Text that is not JSON is kept as one JSON string.';
COMMENT ON COLUMN events.payload IS 'The hook''s stdin, whole, with secrets masked.';

CREATE TABLE damaged_lines (
    session_id VARCHAR,
    ts TIMESTAMPTZ,
    file VARCHAR,
    line BIGINT,
    fault VARCHAR
);
COMMENT ON TABLE damaged_lines IS 'A transcript line that was skipped.';
COMMENT ON COLUMN damaged_lines.session_id IS 'The session that the transcript belongs to.';
COMMENT ON COLUMN damaged_lines.ts IS 'When hookwatch met the line.';
COMMENT ON COLUMN damaged_lines.file IS 'The transcript''s path.';
COMMENT ON COLUMN damaged_lines.line IS 'The line''s number, from 1.';
COMMENT ON COLUMN damaged_lines.fault IS 'What is wrong with it.';

-- What transcripts, status files, exits and decisions told the model. Hook signals are in `events`.
-- `data` has a signal on each line, and `ts` is the time of one of the session's signals.
CREATE TABLE internal.signals (
    session_id VARCHAR,
    ts TIMESTAMPTZ,
    data VARCHAR USING COMPRESSION zstd
);

-- The days on which a session has events or signals. They bound the look-ups that rebuild it.
CREATE TABLE internal.session_days (session_id VARCHAR, day DATE);

-- The sessions to load at start-up: live, with a pending row, or only just ended.
CREATE TABLE internal.followed (session_id VARCHAR, transcript_path VARCHAR);

-- How far each transcript has been read. The path is in the file system's own bytes.
CREATE TABLE internal.offsets (path BLOB, session_id VARCHAR, position VARCHAR);

CREATE TABLE internal.facts (name VARCHAR, value VARCHAR);
