-- These rows are about the service and its visitors. None holds anything of an installation's but ids.

-- The App that the setup page registered. Credentials in the environment take its place.
CREATE TABLE registration (
    single boolean PRIMARY KEY DEFAULT true CHECK (single),
    -- JSON; if `encrypted`, under STACKSEAM_ENCRYPTION_KEY.
    content bytea NOT NULL,
    encrypted boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- The SHA-256 of each setup link's token, and of each `state` that a holder of one was sent to GitHub with.
CREATE TABLE setup_tickets (
    hash bytea PRIMARY KEY,
    -- NULL for a link. For a state, the address that the App is being registered with.
    public_url text,
    expires_at timestamptz NOT NULL
);

CREATE TABLE sessions (
    -- The SHA-256 of the cookie.
    hash bytea PRIMARY KEY,
    login text NOT NULL,
    -- The person's GitHub token, encrypted under the cookie, so that the database alone does not yield it.
    token bytea NOT NULL,
    -- What they could read at `checked_at`.
    repositories bigint[] NOT NULL,
    checked_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON sessions (expires_at);
