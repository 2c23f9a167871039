SELECT session_id FROM sessions WHERE imported LIMIT 1
