-- Tokens and cost. A cost is an estimate at list price, in USD.
-- It is incomplete where a model has no price: those tokens are counted, but cost nothing here.
SELECT
    $group,
    sum(input_tokens)::BIGINT AS input_tokens,
    sum(output_tokens)::BIGINT AS output_tokens,
    sum(cache_read_tokens)::BIGINT AS cache_read_tokens,
    sum(cache_write_tokens)::BIGINT AS cache_write_tokens,
    round(sum(usage.cost_usd), 9) AS cost_usd,
    count(usage.cost_usd) < count(*) AS incomplete,
    $labels
FROM usage
ASOF LEFT JOIN (SELECT session_id, ts, branch AS branch_then FROM $branches) USING (session_id, ts)
LEFT JOIN sessions USING (session_id)
WHERE true
    AND ts >= $since
    AND session_id IN $sessions
GROUP BY ALL
ORDER BY $order
