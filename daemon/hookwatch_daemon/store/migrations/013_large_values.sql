-- From here on, the tables may refer to files in `large-values/`. See large_values.py.
-- The values that an older version stored are moved there when the database has opened.
INSERT INTO internal.facts SELECT 'large values', 'to move' WHERE EXISTS (FROM internal.session_days);
