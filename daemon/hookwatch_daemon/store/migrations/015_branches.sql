CREATE TABLE branches (
    session_id VARCHAR,
    ts TIMESTAMPTZ,
    branch VARCHAR
);
COMMENT ON TABLE branches IS 'A git branch that a session started on or moved to.';
COMMENT ON COLUMN branches.session_id IS 'The session that this row belongs to.';
COMMENT ON COLUMN branches.ts IS 'When the transcript first shows the session on it.';
COMMENT ON COLUMN branches.branch IS 'The branch''s name, or HEAD if none is checked out.';
