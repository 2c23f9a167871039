SELECT {columns}
FROM {table}
WHERE last_activity_at >= $since
    AND list_filter(
        $wanted::VARCHAR[] || $unwanted::VARCHAR[],
        lambda word: contains(lower(concat_ws(' ', session_id, project, title, branch, model)), word)
    ) = $wanted::VARCHAR[]
ORDER BY last_activity_at DESC
LIMIT $limit
