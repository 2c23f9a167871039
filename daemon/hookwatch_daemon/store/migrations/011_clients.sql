ALTER TABLE sessions ADD COLUMN client VARCHAR DEFAULT 'claude-code';
COMMENT ON COLUMN sessions.client IS '`claude-code` or `codex`.';

ALTER TABLE events ADD COLUMN client VARCHAR DEFAULT 'claude-code';
COMMENT ON COLUMN events.client IS 'The program that ran the hook: `claude-code`, `codex`, or another name such as `cursor`.';

COMMENT ON COLUMN tool_calls.outcome IS 'running, ok, failed, denied, interrupted, deferred, invalid (an unknown tool or bad input) or unknown (Codex has not reported it).';

-- Other clients already ran the hook. These are the marks of adapters/marks.py.
UPDATE events SET client = marked.client
FROM (
    SELECT id, CASE
        WHEN list_has_any(json_keys(payload), ['cursor_version', 'conversation_id']) THEN 'cursor'
        WHEN list_has_any(json_keys(payload), ['hookEventName']) THEN 'vscode'
        WHEN list_has_any(json_keys(payload), ['timestamp']) THEN if(contains(payload, '/.gemini/'), 'gemini', 'copilot')
        WHEN json_type(payload, 'transcript_path') = 'NULL'
            OR regexp_matches(payload ->> 'transcript_path', '(^|/)rollout-[^/]*\.jsonl$')
            OR (list_has_any(json_keys(payload), ['turn_id']) AND event != 'MessageDisplay') THEN 'codex'
    END AS client
    FROM events
    WHERE fault IS NULL AND regexp_matches(
        payload,
        '"(cursor_version|conversation_id|hookEventName|timestamp|turn_id)"|rollout-|"transcript_path": ?null'
    )
) AS marked
WHERE events.id = marked.id AND marked.client IS NOT NULL;

-- As for new events: take the session and the folder from Cursor's and VS Code's own fields, so
-- that `forget` finds these events, and mask Cursor's `user_email`.
UPDATE events SET
    session_id = coalesce(session_id, payload ->> 'conversation_id', payload ->> 'sessionId'),
    cwd = coalesce(cwd, payload ->> '$.workspace_roots[0]'),
    payload = if(
        (payload ->> 'user_email') IS NULL,
        payload,
        json_merge_patch(payload, '{"user_email": "[redacted:personal]"}')
    )
WHERE client IN ('cursor', 'vscode');

-- 0.1.0 followed Codex's transcripts with Claude Code's parser, which found nothing in them.
-- Without these positions, they are read from the start.
DELETE FROM internal.offsets WHERE regexp_matches(path::VARCHAR, '/rollout-[^/]*\.jsonl$');
