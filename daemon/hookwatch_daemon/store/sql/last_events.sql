SELECT *
FROM (
    SELECT *
    FROM events
    WHERE ts >= $1 AND id > $2
        AND ($3 = '' OR starts_with(session_id, $3))
        AND (len($4::VARCHAR[]) = 0 OR list_contains($4::VARCHAR[], lower(event)))
        AND (len($5::VARCHAR[]) = 0 OR list_contains($5::VARCHAR[], lower(tool_name)))
        AND $6 IN ('', client)
    ORDER BY ts DESC, id DESC
    LIMIT $7
)
ORDER BY id
