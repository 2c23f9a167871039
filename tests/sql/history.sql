-- Two projects over three days, small enough to work out every report by hand.

INSERT INTO sessions (session_id, project, branch, title, state, imported, started_at, last_activity_at, cost_usd) VALUES
    ('shop-1', '/home/dev/shop', 'main', 'Fix the cart', 'ended', false, '2026-03-01 09:00Z', '2026-03-02 23:40Z', 3.5),
    ('blog-1', '/home/dev/o''brien/workshop', 'main', 'Drafts', 'ended', false, '2026-03-03 09:00Z', '2026-03-03 12:00Z', NULL);

UPDATE sessions SET client = 'codex' WHERE session_id = 'blog-1';

INSERT INTO events (id, ts, session_id, event, tool_name, payload) VALUES
    ('18a0000000000000aaaaaaaa', '2026-03-01 10:00Z', 'shop-1', 'PostToolUse', 'Bash',
     '{"tool_input": {"command": "npm test"}, "tool_response": {"stdout": "Deprecated"}}'),
    ('18a0000000000001aaaaaaaa', '2026-03-01 10:01Z', 'shop-1', 'PreCompact', NULL,
     '{"hook_event_name": "PreCompact", "trigger": "auto"}');

INSERT INTO usage (session_id, agent_id, ts, model, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost_usd, source) VALUES
    ('shop-1', NULL, '2026-03-01 10:00Z', 'opus', 1000, 100, 5000, 200, 2.0, 'response'),
    ('shop-1', 'a1', '2026-03-01 11:00Z', 'haiku', 500, 50, 0, 0, 0.5, 'response'),
    ('shop-1', NULL, '2026-03-02 23:30Z', 'opus', 2000, 200, 1000, 100, 1.0, 'unlisted'),
    ('blog-1', NULL, '2026-03-03 10:00Z', 'opus', 10, 1, 0, 0, 0.25, 'response'),
    ('blog-1', NULL, '2026-03-03 11:00Z', 'unpriced', 70, 7, 0, 0, NULL, 'response');

INSERT INTO turns (session_id, prompt, started_at, ended_at, outcome, error, cost_usd) VALUES
    ('shop-1', 'Fix the Café cart', '2026-03-01 09:59:59Z', '2026-03-01 11:00Z', 'completed', NULL, 2.5),
    ('blog-1', 'Only a hook saw this café', '2026-03-03 10:00Z', '2026-03-03 10:01Z', 'failed', 'rate_limit', NULL);

INSERT INTO agents (session_id, agent_id, agent_type, started_at, ended_at, error, cost_usd) VALUES
    ('shop-1', 'a1', 'Explore', '2026-03-01 10:30Z', '2026-03-01 11:00Z', 'overloaded', 0.5);

INSERT INTO messages (session_id, ts, role, text) VALUES
    ('shop-1', '2026-03-01 10:00Z', 'user', 'Fix the Café cart'),
    ('shop-1', '2026-03-01 11:00Z', 'assistant', repeat('x ', 200) || 'the CAFÉ is 100% fixed ' || chr(27) || '[2J');

INSERT INTO tool_calls (session_id, tool_name, input, started_at, duration_ms, outcome, error) VALUES
    ('shop-1', 'Bash', '{"command":"npm test"}', '2026-03-01 10:00Z', 100, 'ok', NULL),
    ('shop-1', 'Bash', '{"command":"npm test"}', '2026-03-01 10:01Z', 200, 'failed', 'Exit code 1' || chr(10) || 'boom'),
    ('shop-1', 'Bash', '{"command":"echo \"it''s\" C:\\new\nls"}', '2026-03-02 10:02Z', 1200, 'failed', 'Exit code 127' || chr(10) || 'boom'),
    ('shop-1', 'Bash', '{"command":"rm -rf build","description":"Start afresh"}', '2026-03-02 10:03Z', NULL, 'denied', 'No'),
    ('blog-1', 'Edit', '{"file_path":"/src/a.py","edits":[{"new_string":"café au lait"}]}', '2026-03-03 10:30Z', 5, 'ok', NULL);

INSERT INTO permissions (session_id, tool_name, kind, input, suggestions, asked_at, wait_ms, outcome)
SELECT 'shop-1', tool_name, kind, input, suggestions, '2026-03-01 10:00Z', wait_ms, outcome
FROM (VALUES
    ('Bash', 'permission', '{"command":"npm test"}', '[{"type":"addRules","behavior":"allow","rules":[{"toolName":"Bash","ruleContent":"npm test *"}]}]', 300000, 'allowed'),
    ('Bash', 'permission', '{"command":"npm test -- cart"}', '[{"type":"setMode"},{"type":"addRules","behavior":"allow","rules":[{"toolName":"Bash","ruleContent":"npm test *"}]}]', 100000, 'allowed'),
    ('Bash', 'permission', '{"command":"git push"}', NULL, 200000, 'allowed'),
    ('Bash', 'permission', '{"command":"git push"}', '[]', 1000, 'denied'),
    ('Edit', 'permission', '{"file_path":"/src/a.py"}', '{"an":"unknown shape"}', 100000, 'allowed'),
    ('Write', 'permission', '{"file_path":"/src/b.py"}', NULL, 50000, 'allowed'),
    ('AskUserQuestion', 'question', '{}', NULL, 40000, 'allowed'),
    ('Bash', 'permission', '{"command":"rm *.o"}', NULL, 5000, 'allowed'),
    ('WebFetch', 'permission', '{"url":"https://me@docs.example.org:8443/a"}', NULL, 3000, 'allowed'),
    ('mcp__db__query', 'permission', NULL, NULL, 1000, 'allowed')
) AS prompts(tool_name, kind, input, suggestions, wait_ms, outcome);

INSERT INTO stop_loops (session_id, started_at, last_block_at, ended_at, blocks, hooks, last_reason, tool_calls, cost_usd, stuck, outcome) VALUES
    ('shop-1', '2026-03-01 10:00Z', '2026-03-01 10:05Z', '2026-03-01 10:05Z', 9, ['./check.sh'], 'Tests fail', 0, 0.75, true, 'capped'),
    ('shop-1', '2026-03-02 10:00Z', '2026-03-02 10:00Z', '2026-03-02 10:01Z', 1, ['./check.sh'], 'Once', 1, 0.1, false, 'passed'),
    ('blog-1', '2026-03-03 10:00Z', '2026-03-03 10:01Z', '2026-03-03 10:02Z', 2, [], NULL, 3, NULL, false, 'passed');

INSERT INTO hook_runs (session_id, ts, event, command, outcome, duration_ms, output) VALUES
    ('shop-1', '2026-03-01 10:00Z', 'Stop', './check.sh', 'blocked', 4000, 'Tests fail'),
    ('shop-1', '2026-03-01 10:01Z', 'Stop', './check.sh', 'success', 6000, NULL),
    ('blog-1', '2026-03-03 10:00Z', 'PostToolUse', './lint.sh', 'error', 10, 'not found'),
    ('blog-1', '2026-03-03 10:01Z', 'PostToolUse', './lint.sh', 'timeout', 30, NULL);

-- With the mod: three hooks on one edit, of which one is async, then a hook on two parallel calls.
INSERT INTO hook_runs (session_id, id, event_id, tool_use_id, ts, event, command, outcome, duration_ms, source) VALUES
    ('shop-1', 'r1', 'e1', 't1', '2026-03-01 10:10:03Z', 'PostToolUse', './types.sh', 'success', 3000, 'traced'),
    ('shop-1', 'r2', 'e1', 't1', '2026-03-01 10:10:02Z', 'PostToolUse', './format.sh', 'success', 2000, 'traced'),
    ('shop-1', 'r3', 'e1', 't1', '2026-03-01 10:10:50Z', 'PostToolUse', './upload.sh', 'success', 50000, 'traced'),
    ('shop-1', 'r4', 'e2', 't2', '2026-03-01 10:11:01Z', 'PreToolUse', './guard.sh', 'success', 1000, 'traced'),
    ('shop-1', 'r5', 'e3', 't3', '2026-03-01 10:11:01.5Z', 'PreToolUse', './guard.sh', 'success', 1000, 'traced');

INSERT INTO hook_waits (session_id, event_id, tool_use_id, ts, event, duration_ms, source) VALUES
    ('shop-1', 'e1', 't1', '2026-03-01 10:10:00Z', 'PostToolUse', 3020, 'measured'),
    ('shop-1', 'e2', 't2', '2026-03-01 10:11:00Z', 'PreToolUse', 1020, 'measured'),
    ('shop-1', 'e3', 't3', '2026-03-01 10:11:00.5Z', 'PreToolUse', 1020, 'measured'),
    ('shop-1', 'e4', 't4', '2026-03-01 10:12:00Z', 'PreToolUse', 800, 'estimated');

INSERT INTO branches VALUES
    ('shop-1', '2026-03-01 09:00Z', 'cart'),
    ('shop-1', '2026-03-02 09:00Z', 'main');

INSERT INTO worktrees (session_id, name, branch, entered_at) VALUES
    ('shop-1', 'cart', 'worktree-cart', '2026-03-01 10:00Z');
