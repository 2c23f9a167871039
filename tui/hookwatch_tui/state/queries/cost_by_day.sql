-- Time zones are slow, so rows are first summed by quarter-hour, on which every zone's day starts.
WITH quarters AS (
    SELECT
        epoch_ms(ts) // 900000 AS quarter,
        sum(cost_usd) AS cost_usd,
        count(*) - count(cost_usd) AS unpriced
    FROM usage
    WHERE ts >= $since
    GROUP BY ALL
)
SELECT
    to_timestamp(quarter * 900)::DATE AS day,
    coalesce(sum(cost_usd), 0) AS cost_usd,
    sum(unpriced) AS unpriced
FROM quarters
GROUP BY ALL
ORDER BY day
