SELECT * FROM events WHERE ts = $1 AND id = $2
