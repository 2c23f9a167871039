SELECT data FROM internal.signals WHERE ts BETWEEN $1 AND $2 AND session_id = $3
