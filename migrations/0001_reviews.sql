-- Ids of installations, repositories, runs, artifacts and check runs are GitHub's.
-- Every row about a customer hangs from its installation, so that one DELETE removes them all.

CREATE TABLE installations (
    id bigint PRIMARY KEY,
    account text NOT NULL,
    -- A rate limit holds until then.
    paused_until timestamptz,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE repositories (
    id bigint PRIMARY KEY,
    installation_id bigint NOT NULL REFERENCES installations ON DELETE CASCADE,
    full_name text NOT NULL,
    private boolean NOT NULL,
    default_branch text NOT NULL,
    -- It has uploaded templates, or has files that suggest it should. Other repositories get no check.
    expects_templates boolean NOT NULL DEFAULT false,
    -- The snapshot that its rows in `links` describe. NULL: its stacks cannot be seen from other repositories.
    indexed_snapshot_id bigint,
    surveyed_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON repositories (installation_id, full_name);

-- Templates and manifests, deflated, by the SHA-256 of their text.
CREATE TABLE files (
    repository_id bigint NOT NULL REFERENCES repositories ON DELETE CASCADE,
    hash bytea NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (repository_id, hash)
);
ALTER TABLE files ALTER content SET STORAGE EXTERNAL;

CREATE TABLE artifacts (
    id bigint PRIMARY KEY,
    repository_id bigint NOT NULL REFERENCES repositories ON DELETE CASCADE,
    name text NOT NULL,
    -- The path of the workflow that uploaded it.
    workflow text NOT NULL,
    -- Why it cannot be read. It has no files then.
    fault text,
    stored_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON artifacts (repository_id, workflow);

CREATE TABLE artifact_files (
    artifact_id bigint NOT NULL REFERENCES artifacts ON DELETE CASCADE,
    path text NOT NULL,
    repository_id bigint NOT NULL,
    hash bytea NOT NULL,
    FOREIGN KEY (repository_id, hash) REFERENCES files DEFERRABLE INITIALLY DEFERRED
);
CREATE INDEX ON artifact_files (artifact_id);
CREATE INDEX ON artifact_files (repository_id, hash);

-- Answers of GitHub's that cannot change, such as a file at a commit. They are kept to save quota.
CREATE TABLE answers (
    repository_id bigint NOT NULL REFERENCES repositories ON DELETE CASCADE,
    question text NOT NULL,
    answer json NOT NULL,
    stored_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (repository_id, question)
);

-- The templates of one commit of a branch.
CREATE TABLE snapshots (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    repository_id bigint NOT NULL REFERENCES repositories ON DELETE CASCADE,
    branch text NOT NULL,
    sha text NOT NULL,
    -- .github/stackseam.yml at that commit.
    config bytea,
    built_at timestamptz NOT NULL,
    UNIQUE (repository_id, sha, branch)
);
CREATE INDEX ON snapshots (repository_id, branch, built_at);

CREATE TABLE snapshot_artifacts (
    snapshot_id bigint NOT NULL REFERENCES snapshots ON DELETE CASCADE,
    artifact_id bigint NOT NULL REFERENCES artifacts DEFERRABLE INITIALLY DEFERRED,
    PRIMARY KEY (snapshot_id, artifact_id)
);
CREATE INDEX ON snapshot_artifacts (artifact_id);

-- Each branch's newest readable snapshot.
CREATE TABLE baselines (
    repository_id bigint NOT NULL REFERENCES repositories ON DELETE CASCADE,
    branch text NOT NULL,
    snapshot_id bigint NOT NULL REFERENCES snapshots DEFERRABLE INITIALLY DEFERRED,
    PRIMARY KEY (repository_id, branch)
);
CREATE INDEX ON baselines (snapshot_id);

-- What the baseline of each default branch offers and takes. Rebuilt from the templates.
CREATE TABLE links (
    installation_id bigint NOT NULL,
    repository_id bigint NOT NULL REFERENCES repositories ON DELETE CASCADE,
    kind text NOT NULL CHECK (kind IN ('export', 'import', 'output', 'read')),
    name text NOT NULL,
    account text,
    region text,
    stack text NOT NULL,
    value text,
    certain boolean NOT NULL
);
CREATE INDEX ON links (installation_id, name);
CREATE INDEX ON links (repository_id);

-- The timeline of each export on a default branch.
CREATE TABLE export_events (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    installation_id bigint NOT NULL,
    repository_id bigint NOT NULL REFERENCES repositories ON DELETE CASCADE,
    change text NOT NULL CHECK (change IN ('added', 'renamed', 'changed', 'removed')),
    name text NOT NULL,
    -- Set for 'renamed'.
    former_name text,
    account text,
    region text,
    stack text NOT NULL,
    value text,
    sha text NOT NULL,
    happened_at timestamptz NOT NULL
);
CREATE INDEX ON export_events (installation_id, name);
CREATE INDEX ON export_events (installation_id, former_name) WHERE former_name IS NOT NULL;
CREATE INDEX ON export_events (repository_id);

CREATE TABLE pulls (
    repository_id bigint NOT NULL REFERENCES repositories ON DELETE CASCADE,
    number bigint NOT NULL,
    title text NOT NULL,
    author text NOT NULL,
    open boolean NOT NULL,
    head_sha text NOT NULL,
    head_branch text NOT NULL,
    -- NULL once a fork is deleted.
    head_repository_id bigint,
    base_branch text NOT NULL,
    -- Runs from before `retargeted_at` built a merge with this branch.
    former_base_branch text,
    retargeted_at timestamptz,
    -- A digest of the comments that stand. NULL: none was ever posted. Empty: posting was cut short.
    commented text,
    updated_at timestamptz NOT NULL,
    PRIMARY KEY (repository_id, number)
);
CREATE INDEX ON pulls (repository_id, head_sha) WHERE open;

-- The names that an open pull request touches. 'import' is one that it starts, 'export' one that it drops.
CREATE TABLE pull_links (
    installation_id bigint NOT NULL,
    repository_id bigint NOT NULL,
    pull_number bigint NOT NULL,
    kind text NOT NULL CHECK (kind IN ('export', 'import', 'other')),
    name text NOT NULL,
    account text,
    region text,
    stack text NOT NULL,
    certain boolean NOT NULL,
    FOREIGN KEY (repository_id, pull_number) REFERENCES pulls ON DELETE CASCADE
);
CREATE INDEX ON pull_links (installation_id, name);
CREATE INDEX ON pull_links (repository_id, pull_number);

CREATE TABLE merge_groups (
    repository_id bigint NOT NULL REFERENCES repositories ON DELETE CASCADE,
    head_sha text NOT NULL,
    head_branch text NOT NULL,
    base_sha text NOT NULL,
    base_branch text NOT NULL,
    open boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (repository_id, head_sha)
);

CREATE TABLE reviews (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    repository_id bigint NOT NULL REFERENCES repositories ON DELETE CASCADE,
    -- For a merge group, the pull request at its end, where known.
    pull_number bigint,
    merge_group boolean NOT NULL,
    head_sha text NOT NULL,
    base_branch text NOT NULL,
    -- NULL: there was nothing to compare with.
    base_sha text,
    conclusion text NOT NULL CHECK (conclusion IN ('success', 'failure', 'neutral')),
    -- Plain text.
    title text NOT NULL,
    -- Sentences, with users' text between backticks.
    remarks text[] NOT NULL,
    errors integer NOT NULL,
    warnings integer NOT NULL,
    -- The JSON report. NULL: there was nothing to review. Not jsonb, which refuses some strings that templates may hold.
    report json,
    -- From a finding's fingerprint to an excerpt, {first_line, lines}, for each of its locations.
    excerpts json NOT NULL,
    -- Of all the above, so that a job that runs twice adds one row.
    digest text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON reviews (repository_id, id);
CREATE INDEX ON reviews (repository_id, pull_number, id);

-- One row for the life of a finding in a pull request.
CREATE TABLE findings (
    repository_id bigint NOT NULL,
    pull_number bigint NOT NULL,
    fingerprint text NOT NULL,
    rule text NOT NULL,
    severity text NOT NULL CHECK (severity IN ('error', 'warning', 'note')),
    stack text NOT NULL,
    subject text NOT NULL,
    message text NOT NULL,
    -- 'waived' is by a person or by the config.
    state text NOT NULL CHECK (state IN ('open', 'fixed', 'waived')),
    -- The last review that reported it.
    review_id bigint REFERENCES reviews ON DELETE SET NULL,
    appeared_sha text NOT NULL,
    appeared_at timestamptz NOT NULL DEFAULT now(),
    fixed_sha text,
    fixed_at timestamptz,
    PRIMARY KEY (repository_id, pull_number, fingerprint),
    FOREIGN KEY (repository_id, pull_number) REFERENCES pulls ON DELETE CASCADE
);
CREATE INDEX ON findings (review_id);

CREATE TABLE waivers (
    repository_id bigint NOT NULL,
    pull_number bigint NOT NULL,
    fingerprint text NOT NULL,
    login text NOT NULL,
    reason text NOT NULL,
    -- The finding as it was accepted. The waiver does not cover it once it is graver or reaches more stacks.
    severity text NOT NULL,
    consumers text[] NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (repository_id, pull_number, fingerprint),
    FOREIGN KEY (repository_id, pull_number) REFERENCES pulls ON DELETE CASCADE
);

-- Refusals of a waiver that were posted, so that each is posted once.
CREATE TABLE replies (
    repository_id bigint NOT NULL,
    pull_number bigint NOT NULL,
    key text NOT NULL,
    PRIMARY KEY (repository_id, pull_number, key),
    FOREIGN KEY (repository_id, pull_number) REFERENCES pulls ON DELETE CASCADE
);

CREATE TABLE checks (
    repository_id bigint NOT NULL REFERENCES repositories ON DELETE CASCADE,
    sha text NOT NULL,
    -- 0 for a merge group.
    pull_number bigint NOT NULL,
    -- 'sent' is written before the request, whose answer may be lost.
    state text NOT NULL DEFAULT 'new' CHECK (state IN ('new', 'sent', 'pending', 'concluded')),
    check_run_id bigint,
    annotated boolean NOT NULL DEFAULT false,
    -- The review that it shows.
    review_id bigint REFERENCES reviews ON DELETE SET NULL,
    -- Its title while it is pending.
    waiting_for text,
    -- A base commit whose templates it lacks.
    awaited_sha text,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (repository_id, sha, pull_number)
);
CREATE INDEX ON checks (repository_id, pull_number) WHERE state IN ('sent', 'pending');
CREATE INDEX ON checks (repository_id, awaited_sha) WHERE awaited_sha IS NOT NULL;
CREATE INDEX ON checks (review_id);

-- How often a job began without ending. The queue does not count a run that took its process down.
CREATE TABLE job_starts (
    job_id bigint PRIMARY KEY,
    starts integer NOT NULL DEFAULT 1,
    started_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE redeliveries (
    guid text PRIMARY KEY,
    requests integer NOT NULL DEFAULT 1,
    requested_at timestamptz NOT NULL DEFAULT now()
);

-- How far periodic work has come.
CREATE TABLE marks (
    name text PRIMARY KEY,
    reached timestamptz NOT NULL
);
