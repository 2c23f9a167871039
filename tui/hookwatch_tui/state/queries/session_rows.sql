SELECT {columns}
FROM {table}
WHERE session_id = $session AND {time} BETWEEN $since AND $until
