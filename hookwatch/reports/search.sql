-- Prompts, replies and tool inputs that have all the terms, in any letter case. Newest first.
WITH in_messages AS (
    SELECT ts, session_id, agent_id, if(role = 'user', 'prompt', 'reply') AS source, text
    FROM messages
    WHERE $text_has_terms
        AND ts >= $since
        AND session_id IN $sessions
), in_turns AS (
    -- Prompts that only a hook saw, because their transcript could not be read.
    SELECT started_at, session_id, NULL, 'prompt', prompt
    FROM turns
    ANTI JOIN in_messages AS message ON message.session_id = turns.session_id
        AND message.source = 'prompt' AND message.text = turns.prompt
    WHERE $prompt_has_terms
        AND started_at >= $since
        AND turns.session_id IN $sessions
), in_calls AS (
    -- The raw JSON is quick to search. But a match there can be in a key or an escape, so the
    -- values that have a term are joined into a text, which is checked again below.
    SELECT started_at, session_id, agent_id, tool_name, array_to_string([
        part[1] FOR part IN list_zip(input ->> '$..*', json_type(input, '$..*'))
        IF part[2] NOT IN ('OBJECT', 'ARRAY')
            AND list_bool_or([contains(lower(part[1]), term) FOR term IN $terms])
    ], chr(10)) AS text
    FROM tool_calls
    WHERE $input_has_terms
        AND started_at >= $since
        AND session_id IN $sessions
), found AS (
    SELECT *, greatest(1, list_min([strpos(lower(text), term) FOR term IN $terms]) - 30) AS start
    FROM (FROM in_messages UNION ALL FROM in_turns UNION ALL FROM in_calls WHERE $text_has_terms)
    ORDER BY ts DESC, session_id, source
    LIMIT $limit
)
SELECT
    ts, project, session_id, agent_id, source,
    if(start > 1, '…', '') || substr(text, start, $snippet_length)
        || if(length(text) >= start + $snippet_length, '…', '') AS snippet
FROM found
LEFT JOIN sessions USING (session_id)
ORDER BY ts DESC, session_id, source
