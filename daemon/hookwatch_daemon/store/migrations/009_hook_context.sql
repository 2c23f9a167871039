-- What a hook added to Claude's context.
ALTER TABLE hook_runs ADD COLUMN context VARCHAR;
ALTER TABLE hook_runs ADD COLUMN context_chars BIGINT;
ALTER TABLE hook_runs ADD COLUMN in_background BOOLEAN;
COMMENT ON COLUMN hook_runs.context IS 'The start of the text that the hook added to Claude''s context, as the transcript shows it.';
COMMENT ON COLUMN hook_runs.context_chars IS 'That text''s full length. Over 10,000 it may be rounded, and Claude got only a preview and a file''s path.';
COMMENT ON COLUMN hook_runs.in_background IS 'True if the transcript reports the run as an async hook''s. It doesn''t say for which event.';
