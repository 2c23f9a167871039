SELECT
    sum(cost_usd) AS cost_usd,
    count(*) - count(cost_usd) AS unpriced,
    sum(
        coalesce(input_tokens, 0) + coalesce(output_tokens, 0)
        + coalesce(cache_read_tokens, 0) + coalesce(cache_write_tokens, 0)
    ) AS tokens,
    (SELECT count(*) FROM sessions WHERE last_activity_at >= $midnight) AS sessions,
    (SELECT count(*) FROM tool_calls WHERE started_at >= $midnight) AS tool_calls,
    (SELECT sum(wait_ms) FROM permissions WHERE asked_at >= $midnight) AS waited_ms
FROM usage
WHERE ts >= $midnight
