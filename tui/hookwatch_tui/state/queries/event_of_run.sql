SELECT id
FROM events
WHERE ts BETWEEN $since AND $until AND session_id = $session AND event = $event
    AND agent_id IS NOT DISTINCT FROM $agent
    AND (tool_use_id IS NULL OR tool_use_id = $call)
ORDER BY ts DESC
LIMIT 1
