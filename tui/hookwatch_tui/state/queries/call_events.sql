SELECT id
FROM events
WHERE ts BETWEEN $since AND $until AND session_id = $session AND tool_use_id = $call
ORDER BY ts DESC
LIMIT 1
