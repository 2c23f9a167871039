-- What a session last said.
ALTER TABLE sessions ADD COLUMN last_prompt VARCHAR;
ALTER TABLE sessions ADD COLUMN last_reply VARCHAR;
COMMENT ON COLUMN sessions.last_prompt IS 'The user''s latest prompt. Past 6,000 characters its middle is left out; messages has all of it.';
COMMENT ON COLUMN sessions.last_reply IS 'The agent''s last message since that prompt, as Markdown, shortened in the same way. NULL until there is one.';
