-- Prompts, replies and tool inputs that hold a text, in any letter case. Newest first.
WITH said AS (
    SELECT ts, session_id, agent_id, if(role = 'user', 'prompt', 'reply') AS source, text
    FROM messages
    WHERE contains(lower(text), lower($text))
        AND ts >= $since
        AND session_id IN $project
), prompted AS (
    -- Prompts that only a hook saw, because their transcript is out of reach.
    SELECT started_at, session_id, NULL, 'prompt', prompt
    FROM turns
    ANTI JOIN said ON said.session_id = turns.session_id AND said.source = 'prompt'
        AND said.text = turns.prompt
    WHERE contains(lower(prompt), lower($text))
        AND started_at >= $since
        AND turns.session_id IN $project
), called AS (
    -- The raw JSON is quick to search. Its values then rule out a match in a key or an escape.
    SELECT started_at, session_id, agent_id, tool_name, list_filter(
        list_zip(input ->> '$..*', json_type(input, '$..*')),
        lambda part: part[2] NOT IN ('OBJECT', 'ARRAY') AND contains(lower(part[1]), lower($text))
    )[1][1] AS text
    FROM tool_calls
    WHERE contains(lower(input), lower($escaped))
        AND started_at >= $since
        AND session_id IN $project
), found AS (
    SELECT *, greatest(1, strpos(lower(text), lower($text)) - 30) AS start
    FROM (FROM said UNION ALL FROM prompted UNION ALL FROM called WHERE text IS NOT NULL)
    ORDER BY ts DESC, session_id, source
    LIMIT $limit
)
SELECT
    ts, project, session_id, agent_id, source,
    if(start > 1, '…', '') || substr(text, start, length($text) + 160)
        || if(length(text) >= start + length($text) + 160, '…', '') AS snippet
FROM found
LEFT JOIN sessions USING (session_id)
ORDER BY ts DESC, session_id, source
