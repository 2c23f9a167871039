-- What a session changed.
CREATE TABLE file_changes (
    session_id VARCHAR,
    tool_use_id VARCHAR,
    ts TIMESTAMPTZ,
    path VARCHAR,
    added INTEGER,
    removed INTEGER,
    agent_id VARCHAR,
    patch VARCHAR,
    file_index INTEGER
);
COMMENT ON TABLE file_changes IS 'An edit of a file by the Edit, MultiEdit, Write or NotebookEdit tool, or by a patch of Codex. Edits by shell commands record no patch, so they have no row.';
COMMENT ON COLUMN file_changes.session_id IS 'The session that this row belongs to.';
COMMENT ON COLUMN file_changes.tool_use_id IS 'The row of tool_calls that made the edit.';
COMMENT ON COLUMN file_changes.ts IS 'When the edit was made.';
COMMENT ON COLUMN file_changes.path IS 'The file''s absolute path. NULL in metadata-only mode.';
COMMENT ON COLUMN file_changes.added IS 'Lines added. NULL if Claude Code recorded no patch, as when it overwrites a very large file.';
COMMENT ON COLUMN file_changes.removed IS 'Lines removed. NULL when added is.';
COMMENT ON COLUMN file_changes.agent_id IS 'The subagent that made the edit. NULL on the main thread.';
COMMENT ON COLUMN file_changes.patch IS 'The hunks of a unified diff, masked. NULL in metadata-only mode.';
COMMENT ON COLUMN file_changes.file_index IS 'Counts the files of one call from 0. A patch by Codex can edit several.';
