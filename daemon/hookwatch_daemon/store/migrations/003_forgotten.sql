-- What `forget` and `prune` removed, so that no transcript brings it back.
CREATE TABLE internal.forgotten (
    -- 'session' or 'project'.
    kind VARCHAR NOT NULL,
    -- A hash of the session's id or the project's folder: the name itself is forgotten too.
    digest VARCHAR NOT NULL,
    -- What happens after this time is recorded again. NULL means never.
    until TIMESTAMPTZ
);
