SELECT session_id, day FROM internal.session_days WHERE session_id IN (SELECT unnest($1))
