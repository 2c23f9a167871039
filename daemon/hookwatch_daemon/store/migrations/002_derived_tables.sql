-- What the model derives: a column per field of hookwatch/rows.py.
-- No keys or indexes: they would be held in memory, and rows are found by time.

CREATE TABLE sessions (
    session_id VARCHAR,
    host VARCHAR,
    project VARCHAR,
    cwd VARCHAR,
    branch VARCHAR,
    title VARCHAR,
    model VARCHAR,
    permission_mode VARCHAR,
    client_version VARCHAR,
    headless BOOLEAN,
    imported BOOLEAN,
    started_at TIMESTAMPTZ,
    last_activity_at TIMESTAMPTZ,
    ended_at TIMESTAMPTZ,
    end_reason VARCHAR,
    state VARCHAR,
    state_since TIMESTAMPTZ,
    activity VARCHAR,
    error VARCHAR,
    unseen BOOLEAN,
    context_tokens BIGINT,
    context_window BIGINT,
    tasks_created INTEGER,
    tasks_done INTEGER,
    cost_usd DOUBLE,
    client_pid INTEGER,
    tmux_pane VARCHAR,
    tmux_socket VARCHAR,
    transcript_path VARCHAR
);
COMMENT ON TABLE sessions IS 'A Claude Code session. Resuming one keeps its row.';
COMMENT ON COLUMN sessions.session_id IS 'The client''s id for the session.';
COMMENT ON COLUMN sessions.host IS 'The machine that ran the hooks. NULL for an imported session.';
COMMENT ON COLUMN sessions.project IS 'The path of the project folder.';
COMMENT ON COLUMN sessions.cwd IS 'The latest working directory.';
COMMENT ON COLUMN sessions.branch IS 'The latest git branch.';
COMMENT ON COLUMN sessions.title IS 'The name given by the person or the client, else the start of the first prompt.';
COMMENT ON COLUMN sessions.model IS 'The model that the main thread last used or switched to.';
COMMENT ON COLUMN sessions.permission_mode IS 'The latest permission mode, such as default or plan.';
COMMENT ON COLUMN sessions.client_version IS 'The version of Claude Code.';
COMMENT ON COLUMN sessions.headless IS 'True under claude -p or an SDK, where no terminal shows prompts.';
COMMENT ON COLUMN sessions.imported IS 'True if only transcripts tell of the session: it has no hook events.';
COMMENT ON COLUMN sessions.started_at IS 'The first sign of the session.';
COMMENT ON COLUMN sessions.last_activity_at IS 'The latest sign of the session.';
COMMENT ON COLUMN sessions.ended_at IS 'When it ended. NULL while it is live, or live again after a resume.';
COMMENT ON COLUMN sessions.end_reason IS 'SessionEnd''s reason, process_exited if the client died without one, or replaced if its process moved on to another session.';
COMMENT ON COLUMN sessions.state IS 'working, waiting (for a person), idle or ended.';
COMMENT ON COLUMN sessions.state_since IS 'When the session entered that state.';
COMMENT ON COLUMN sessions.activity IS 'What the session is doing or waiting for, on one line.';
COMMENT ON COLUMN sessions.error IS 'The API error that ended the latest turn, such as a rate limit.';
COMMENT ON COLUMN sessions.unseen IS 'True if a turn has finished since the person last looked at the session.';
COMMENT ON COLUMN sessions.context_tokens IS 'Tokens in the main thread''s context after its latest response.';
COMMENT ON COLUMN sessions.context_window IS 'Tokens that the context can hold.';
COMMENT ON COLUMN sessions.tasks_created IS 'Tasks on the session''s task list. NULL if it keeps none.';
COMMENT ON COLUMN sessions.tasks_done IS 'How many of those tasks are completed.';
COMMENT ON COLUMN sessions.cost_usd IS 'The session with its subagents, an estimate at list price in USD. NULL without usage, or if a model has no price.';
COMMENT ON COLUMN sessions.client_pid IS 'The client''s process id on its host.';
COMMENT ON COLUMN sessions.tmux_pane IS 'The tmux pane that the client runs in.';
COMMENT ON COLUMN sessions.tmux_socket IS 'The socket of that pane''s tmux server.';
COMMENT ON COLUMN sessions.transcript_path IS 'Where the client last kept the transcript.';

CREATE TABLE turns (
    session_id VARCHAR,
    id VARCHAR,
    prompt VARCHAR USING COMPRESSION zstd,
    started_at TIMESTAMPTZ,
    ended_at TIMESTAMPTZ,
    outcome VARCHAR,
    error VARCHAR,
    cost_usd DOUBLE
);
COMMENT ON TABLE turns IS 'A prompt and the work that followed it.';
COMMENT ON COLUMN turns.session_id IS 'The session that this row belongs to.';
COMMENT ON COLUMN turns.id IS 'Unique within the session.';
COMMENT ON COLUMN turns.prompt IS 'The prompt''s text.';
COMMENT ON COLUMN turns.started_at IS 'When the client took the prompt.';
COMMENT ON COLUMN turns.ended_at IS 'When the turn ended. NULL while it runs.';
COMMENT ON COLUMN turns.outcome IS 'running, completed, interrupted, failed (an API error) or blocked (a hook refused the prompt).';
COMMENT ON COLUMN turns.error IS 'Why the turn failed or was blocked.';
COMMENT ON COLUMN turns.cost_usd IS 'The turn with the subagents that it started, an estimate at list price in USD. NULL without usage, or if a model has no price.';

CREATE TABLE agents (
    session_id VARCHAR,
    agent_id VARCHAR,
    agent_type VARCHAR,
    description VARCHAR,
    parent_tool_use_id VARCHAR,
    started_at TIMESTAMPTZ,
    ended_at TIMESTAMPTZ,
    error VARCHAR,
    cost_usd DOUBLE
);
COMMENT ON TABLE agents IS 'A subagent.';
COMMENT ON COLUMN agents.session_id IS 'The session that this row belongs to.';
COMMENT ON COLUMN agents.agent_id IS 'The client''s id for the subagent.';
COMMENT ON COLUMN agents.agent_type IS 'Its type, such as general-purpose.';
COMMENT ON COLUMN agents.description IS 'The short description of its task.';
COMMENT ON COLUMN agents.parent_tool_use_id IS 'The tool call that started it.';
COMMENT ON COLUMN agents.started_at IS 'The first sign of the subagent.';
COMMENT ON COLUMN agents.ended_at IS 'When it finished. NULL while it runs.';
COMMENT ON COLUMN agents.error IS 'The API error that ended it.';
COMMENT ON COLUMN agents.cost_usd IS 'The subagent''s own responses, an estimate at list price in USD. NULL without usage, or if a model has no price.';

CREATE TABLE tool_calls (
    session_id VARCHAR,
    agent_id VARCHAR,
    tool_use_id VARCHAR,
    tool_name VARCHAR,
    input JSON USING COMPRESSION zstd,
    started_at TIMESTAMPTZ,
    ended_at TIMESTAMPTZ,
    duration_ms BIGINT,
    outcome VARCHAR,
    error VARCHAR USING COMPRESSION zstd
);
COMMENT ON TABLE tool_calls IS 'A call of a tool.';
COMMENT ON COLUMN tool_calls.session_id IS 'The session that this row belongs to.';
COMMENT ON COLUMN tool_calls.agent_id IS 'The subagent, or NULL on the main thread.';
COMMENT ON COLUMN tool_calls.tool_use_id IS 'The API''s id for the call.';
COMMENT ON COLUMN tool_calls.tool_name IS 'The tool, such as Bash.';
COMMENT ON COLUMN tool_calls.input IS 'The input that the model gave.';
COMMENT ON COLUMN tool_calls.started_at IS 'When the client took up the call.';
COMMENT ON COLUMN tool_calls.ended_at IS 'When the call ended. NULL while it is running or deferred.';
COMMENT ON COLUMN tool_calls.duration_ms IS 'How long the tool ran, without the wait for permission where that is known. NULL if it never ran.';
COMMENT ON COLUMN tool_calls.outcome IS 'running, ok, failed, denied, interrupted, deferred or invalid (an unknown tool or bad input).';
COMMENT ON COLUMN tool_calls.error IS 'The start of the error or of the reason for a denial.';

CREATE TABLE permissions (
    session_id VARCHAR,
    id VARCHAR,
    agent_id VARCHAR,
    tool_use_id VARCHAR,
    tool_name VARCHAR,
    kind VARCHAR,
    summary VARCHAR,
    input JSON USING COMPRESSION zstd,
    suggestions JSON USING COMPRESSION zstd,
    asked_at TIMESTAMPTZ,
    resolved_at TIMESTAMPTZ,
    wait_ms BIGINT,
    outcome VARCHAR,
    decided_by VARCHAR,
    note VARCHAR,
    resume_command VARCHAR
);
COMMENT ON TABLE permissions IS 'A wait for a person.';
COMMENT ON COLUMN permissions.session_id IS 'The session that this row belongs to.';
COMMENT ON COLUMN permissions.id IS 'What hookwatch allow, deny and dismiss take: the id of the event that raised the prompt, if one did.';
COMMENT ON COLUMN permissions.agent_id IS 'The subagent, or NULL on the main thread.';
COMMENT ON COLUMN permissions.tool_use_id IS 'The tool call that waits.';
COMMENT ON COLUMN permissions.tool_name IS 'That call''s tool.';
COMMENT ON COLUMN permissions.kind IS 'permission, question, plan, elicitation or deferred.';
COMMENT ON COLUMN permissions.summary IS 'What is asked, on one line.';
COMMENT ON COLUMN permissions.input IS 'The input that the person is asked about, after any rewriting by hooks.';
COMMENT ON COLUMN permissions.suggestions IS 'The rules that the client offers for allow always.';
COMMENT ON COLUMN permissions.asked_at IS 'When the wait began.';
COMMENT ON COLUMN permissions.resolved_at IS 'When the wait ended. NULL while it is pending.';
COMMENT ON COLUMN permissions.wait_ms IS 'The time between the two.';
COMMENT ON COLUMN permissions.outcome IS 'pending, allowed, denied, abandoned, or answered while it is not yet known how.';
COMMENT ON COLUMN permissions.decided_by IS 'user, hookwatch, hook, host, rule, mode, classifier, or nobody where a headless run had no one to ask.';
COMMENT ON COLUMN permissions.note IS 'What else to know, such as that a queued prompt may already be answered.';
COMMENT ON COLUMN permissions.resume_command IS 'The shell command that resumes a deferred call.';

CREATE TABLE stop_loops (
    session_id VARCHAR,
    id VARCHAR,
    agent_id VARCHAR,
    started_at TIMESTAMPTZ,
    last_block_at TIMESTAMPTZ,
    ended_at TIMESTAMPTZ,
    blocks INTEGER,
    blocks_toward_cap INTEGER,
    cap INTEGER,
    escapes_cap BOOLEAN,
    hooks VARCHAR[],
    reasons VARCHAR[],
    last_reason VARCHAR,
    tool_calls INTEGER,
    cost_usd DOUBLE,
    stuck BOOLEAN,
    outcome VARCHAR
);
COMMENT ON TABLE stop_loops IS 'A turn, or a subagent, that a hook blocked from stopping at least once.';
COMMENT ON COLUMN stop_loops.session_id IS 'The session that this row belongs to.';
COMMENT ON COLUMN stop_loops.id IS 'Unique within the session.';
COMMENT ON COLUMN stop_loops.agent_id IS 'The subagent, or NULL on the main thread.';
COMMENT ON COLUMN stop_loops.started_at IS 'The first block.';
COMMENT ON COLUMN stop_loops.last_block_at IS 'The latest block.';
COMMENT ON COLUMN stop_loops.ended_at IS 'When the loop ended. NULL while it runs.';
COMMENT ON COLUMN stop_loops.blocks IS 'Blocked stops, with the one that the client overrode: a capped loop has 9.';
COMMENT ON COLUMN stop_loops.blocks_toward_cap IS 'Blocks since the last tool call, which is what the client counts.';
COMMENT ON COLUMN stop_loops.cap IS 'The client overrides the block after this many in a row. NULL if it has no cap.';
COMMENT ON COLUMN stop_loops.escapes_cap IS 'True if tools run between blocks, which resets the client''s count.';
COMMENT ON COLUMN stop_loops.hooks IS 'The commands of the hooks that blocked, where a transcript names them.';
COMMENT ON COLUMN stop_loops.reasons IS 'The distinct reasons that they gave, oldest first; the last 20.';
COMMENT ON COLUMN stop_loops.last_reason IS 'The reason for the latest block.';
COMMENT ON COLUMN stop_loops.tool_calls IS 'Tool calls since the first block.';
COMMENT ON COLUMN stop_loops.cost_usd IS 'Spent since the first block, an estimate at list price in USD. NULL without usage, or if a model has no price.';
COMMENT ON COLUMN stop_loops.stuck IS 'True if the last three blocks had no new work between them.';
COMMENT ON COLUMN stop_loops.outcome IS 'running, passed, capped, broken (a hook ended the turn) or interrupted.';

CREATE TABLE hook_runs (
    session_id VARCHAR,
    id VARCHAR,
    agent_id VARCHAR,
    ts TIMESTAMPTZ,
    event VARCHAR,
    tool_use_id VARCHAR,
    command VARCHAR,
    outcome VARCHAR,
    exit_code INTEGER,
    duration_ms BIGINT,
    output VARCHAR USING COMPRESSION zstd
);
COMMENT ON TABLE hook_runs IS 'A run of one of the user''s own hooks that a transcript reveals. A silent success leaves no trace, except on Stop.';
COMMENT ON COLUMN hook_runs.session_id IS 'The session that this row belongs to.';
COMMENT ON COLUMN hook_runs.id IS 'Unique within the session.';
COMMENT ON COLUMN hook_runs.agent_id IS 'The subagent, or NULL on the main thread.';
COMMENT ON COLUMN hook_runs.ts IS 'When the client recorded the result.';
COMMENT ON COLUMN hook_runs.event IS 'The hook event, such as PreToolUse.';
COMMENT ON COLUMN hook_runs.tool_use_id IS 'The tool call that the hook ran for.';
COMMENT ON COLUMN hook_runs.command IS 'The hook''s command, or its statusMessage. NULL where the client does not record it.';
COMMENT ON COLUMN hook_runs.outcome IS 'success, blocked, error, timeout, cancelled or deferred.';
COMMENT ON COLUMN hook_runs.exit_code IS 'The command''s exit code.';
COMMENT ON COLUMN hook_runs.duration_ms IS 'How long the hook ran.';
COMMENT ON COLUMN hook_runs.output IS 'The start of what the hook printed, or of its reason.';

CREATE TABLE usage (
    session_id VARCHAR,
    id VARCHAR,
    agent_id VARCHAR,
    message_id VARCHAR,
    ts TIMESTAMPTZ,
    model VARCHAR,
    input_tokens BIGINT,
    output_tokens BIGINT,
    cache_read_tokens BIGINT,
    cache_write_tokens BIGINT,
    cache_write_1h_tokens BIGINT,
    cost_usd DOUBLE,
    source VARCHAR
);
COMMENT ON TABLE usage IS 'Billed tokens. Each response counts once, across streamed lines, forks and side questions.';
COMMENT ON COLUMN usage.session_id IS 'The session that this row belongs to.';
COMMENT ON COLUMN usage.id IS 'Unique within the session.';
COMMENT ON COLUMN usage.agent_id IS 'The subagent, or NULL on the main thread.';
COMMENT ON COLUMN usage.message_id IS 'The API''s id for the response. NULL for unlisted usage.';
COMMENT ON COLUMN usage.ts IS 'The response''s first line.';
COMMENT ON COLUMN usage.model IS 'The model that was billed.';
COMMENT ON COLUMN usage.input_tokens IS 'Input tokens outside the cache.';
COMMENT ON COLUMN usage.output_tokens IS 'Output tokens.';
COMMENT ON COLUMN usage.cache_read_tokens IS 'Input tokens read from the cache.';
COMMENT ON COLUMN usage.cache_write_tokens IS 'Input tokens written to the cache, for 5 minutes or an hour.';
COMMENT ON COLUMN usage.cache_write_1h_tokens IS 'The part of those written for an hour.';
COMMENT ON COLUMN usage.cost_usd IS 'An estimate at list price in USD. NULL if the model has no price.';
COMMENT ON COLUMN usage.source IS 'response, advisor, or unlisted: counted by the client but in no response line, as compaction and prompt hooks are.';

CREATE TABLE messages (
    session_id VARCHAR,
    id VARCHAR,
    agent_id VARCHAR,
    ts TIMESTAMPTZ,
    role VARCHAR,
    text VARCHAR USING COMPRESSION zstd
);
COMMENT ON TABLE messages IS 'The text of a prompt or of a reply.';
COMMENT ON COLUMN messages.session_id IS 'The session that this row belongs to.';
COMMENT ON COLUMN messages.id IS 'Unique within the session.';
COMMENT ON COLUMN messages.agent_id IS 'The subagent, or NULL on the main thread.';
COMMENT ON COLUMN messages.ts IS 'When the client wrote it.';
COMMENT ON COLUMN messages.role IS 'user or assistant.';
COMMENT ON COLUMN messages.text IS 'The text. NULL where only metadata is recorded.';

CREATE TABLE worktrees (
    session_id VARCHAR,
    id VARCHAR,
    name VARCHAR,
    path VARCHAR,
    branch VARCHAR,
    entered_at TIMESTAMPTZ,
    left_at TIMESTAMPTZ
);
COMMENT ON TABLE worktrees IS 'A stay of a session in a git worktree.';
COMMENT ON COLUMN worktrees.session_id IS 'The session that this row belongs to.';
COMMENT ON COLUMN worktrees.id IS 'Unique within the session.';
COMMENT ON COLUMN worktrees.name IS 'The worktree''s name.';
COMMENT ON COLUMN worktrees.path IS 'Its folder.';
COMMENT ON COLUMN worktrees.branch IS 'Its branch.';
COMMENT ON COLUMN worktrees.entered_at IS 'When the session entered it.';
COMMENT ON COLUMN worktrees.left_at IS 'When the session left it. NULL if it has not.';
