-- The newest matches in one slice of time. Of all the words, exactly the wanted ones must occur.
SELECT id, ts, session_id, agent_id, event, tool_name, cwd, summary, fault
FROM events
WHERE ts BETWEEN $since AND $until
    AND id < $before
    AND CASE WHEN len($wanted::VARCHAR[]) + len($unwanted::VARCHAR[]) = 0 THEN true ELSE
        list_filter(
            $wanted::VARCHAR[] || $unwanted::VARCHAR[],
            lambda word: contains(
                lower(concat_ws(' ', event, tool_name, session_id, cwd, summary, fault)), word
            )
        ) = $wanted::VARCHAR[]
    END
    AND ($session::VARCHAR IS NULL OR starts_with(session_id, $session::VARCHAR))
ORDER BY ts DESC, id DESC
LIMIT $limit
