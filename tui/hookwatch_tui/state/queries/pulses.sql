SELECT session_id, epoch_ms(ts) // (1000 * $bar_s) AS bar, count(*) AS events
FROM events
WHERE ts >= $since AND session_id IS NOT NULL
GROUP BY ALL
