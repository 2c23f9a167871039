ALTER TABLE usage ADD COLUMN web_searches BIGINT;
COMMENT ON COLUMN usage.web_searches IS 'Web searches that the API ran. Their fee is part of `cost_usd`.';
