SELECT DISTINCT session_id FROM permissions WHERE outcome = 'pending'
