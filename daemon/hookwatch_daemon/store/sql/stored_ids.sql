SELECT id FROM events WHERE ts BETWEEN $1 AND $2 AND id IN (SELECT unnest($3))
