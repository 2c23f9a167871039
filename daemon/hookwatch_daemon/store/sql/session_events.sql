SELECT * FROM events WHERE ts BETWEEN $1 AND $2 AND session_id = $3 AND fault IS NULL
