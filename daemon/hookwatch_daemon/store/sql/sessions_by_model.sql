SELECT model, list(DISTINCT session_id) FROM usage WHERE model IS NOT NULL GROUP BY model
