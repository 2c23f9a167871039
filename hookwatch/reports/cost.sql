-- Tokens and cost. A cost is an estimate at list price, in USD.
-- It is incomplete where a model has no price: those tokens are counted, but cost nothing here.
WITH parts AS (
    -- Adding up first leaves few dates or projects to look up, which is the slow step.
    SELECT
        $part,
        sum(input_tokens) AS input,
        sum(output_tokens) AS output,
        sum(cache_read_tokens) AS cache_read,
        sum(cache_write_tokens) AS cache_write,
        sum(cost_usd) AS cost,
        count(*) - count(cost_usd) AS unpriced
    FROM usage
    WHERE true
        AND ts >= $since
        AND session_id IN $project
    GROUP BY 1
)
SELECT
    $group,
    sum(input)::BIGINT AS input_tokens,
    sum(output)::BIGINT AS output_tokens,
    sum(cache_read)::BIGINT AS cache_read_tokens,
    sum(cache_write)::BIGINT AS cache_write_tokens,
    round(sum(cost), 9) AS cost_usd,
    sum(unpriced) > 0 AS incomplete
FROM parts
LEFT JOIN $join
GROUP BY 1
ORDER BY $order
