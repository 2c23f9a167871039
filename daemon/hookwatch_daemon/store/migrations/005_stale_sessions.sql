-- The queue of the rebuild job: sessions whose rows must be derived again. A session can be listed
-- several times. `reread` says that its transcripts must be parsed again too.
CREATE TABLE internal.stale_sessions (session_id VARCHAR, reread BOOLEAN);
