-- Teams, background work, git worktrees, and loops that ended without passing.

ALTER TABLE sessions ADD COLUMN start_folder VARCHAR;
ALTER TABLE sessions ADD COLUMN worktree VARCHAR;
ALTER TABLE sessions ADD COLUMN background BOOLEAN DEFAULT false;
ALTER TABLE sessions ADD COLUMN attach_command VARCHAR;
ALTER TABLE sessions ADD COLUMN background_shells INTEGER DEFAULT 0;
ALTER TABLE sessions ADD COLUMN team VARCHAR;
ALTER TABLE sessions ADD COLUMN teammate VARCHAR;
ALTER TABLE sessions ADD COLUMN flagged_loop VARCHAR;
COMMENT ON COLUMN sessions.project IS 'The path of the project folder. For a git worktree, that of its repository.';
COMMENT ON COLUMN sessions.start_folder IS 'The folder where the session was started, and where it can be resumed.';
COMMENT ON COLUMN sessions.worktree IS 'The name of the git worktree that it works in.';
COMMENT ON COLUMN sessions.background IS 'True if it was started with claude --bg.';
COMMENT ON COLUMN sessions.attach_command IS 'The shell command that opens a live background session.';
COMMENT ON COLUMN sessions.background_shells IS 'Background shell commands that its last turn left running, while they run.';
COMMENT ON COLUMN sessions.team IS 'The agent team that it leads or belongs to. A lead and its teammates have the same value.';
COMMENT ON COLUMN sessions.teammate IS 'Its name in that team. NULL for the lead.';
COMMENT ON COLUMN sessions.flagged_loop IS 'capped or broken, if a Stop loop ended that way and the user has not seen it yet.';

ALTER TABLE turns ADD COLUMN background_shells INTEGER DEFAULT 0;
COMMENT ON COLUMN turns.background_shells IS 'Background shell commands that were still running when it ended.';

ALTER TABLE agents ADD COLUMN teammate VARCHAR;
COMMENT ON COLUMN agents.teammate IS 'Its name, if it is a teammate in an agent team.';
