-- Where and when a hook ran, independent of the host name and the wall clock.
ALTER TABLE events ADD COLUMN machine_id VARCHAR;
ALTER TABLE events ADD COLUMN boot_id VARCHAR;
ALTER TABLE events ADD COLUMN pid_namespace BIGINT;
ALTER TABLE events ADD COLUMN uptime_us BIGINT;
COMMENT ON COLUMN events.machine_id IS 'A hash of the machine''s id, which stays when its name changes. NULL from a 0.1.0 shim, or where the system has none.';
COMMENT ON COLUMN events.boot_id IS 'Differs each time the machine boots.';
COMMENT ON COLUMN events.pid_namespace IS 'The pid namespace of client_pid, which differs in a container (Linux only).';
COMMENT ON COLUMN events.uptime_us IS 'Microseconds since that boot. Unlike ts, it never goes back.';

ALTER TABLE sessions ADD COLUMN machine_id VARCHAR;
ALTER TABLE sessions ADD COLUMN pid_namespace BIGINT;
COMMENT ON COLUMN sessions.machine_id IS 'The machine that client_pid is on, as in events.';
COMMENT ON COLUMN sessions.pid_namespace IS 'The pid namespace of client_pid (Linux only).';
