-- The previous release still runs on this schema: it names none of these tables.

-- The successful deployments that the App has heard of or looked up. GitHub forgets a success after 90 days.
CREATE TABLE deployments (
    repository_id bigint NOT NULL REFERENCES repositories ON DELETE CASCADE,
    id bigint NOT NULL,
    -- In lower case, since GitHub ignores the case of these names.
    environment text NOT NULL,
    sha text NOT NULL,
    succeeded_at timestamptz NOT NULL,
    -- It orders the successes of one second.
    status_id bigint NOT NULL,
    -- GitHub no longer tells whether it succeeded, or has its environment as destroyed.
    in_doubt boolean NOT NULL,
    -- A pull request's job made it, perhaps only to get the environment's secrets.
    is_of_pull boolean NOT NULL,
    PRIMARY KEY (repository_id, id)
);
CREATE INDEX ON deployments (repository_id, environment, succeeded_at);

-- The environments that the default branch's config names.
CREATE TABLE environments (
    repository_id bigint NOT NULL REFERENCES repositories ON DELETE CASCADE,
    name text NOT NULL,
    -- The commit that it runs, and that commit's templates with their `content_of`. Any of these may be unknown.
    sha text,
    deployed_at timestamptz,
    snapshot_id bigint REFERENCES snapshots ON DELETE SET NULL,
    content text,
    -- The retention spares these branches' snapshots from that time on. Both stay while what runs there is unknown.
    kept_branches text[] NOT NULL DEFAULT '{}',
    kept_since timestamptz,
    -- The last verdict on the newest built commit. It is cleared when the environment moves.
    tip_sha text,
    commits_behind bigint,
    conclusion text CHECK (conclusion IN ('success', 'failure', 'neutral')),
    -- A sentence, with users' text between backticks.
    outcome text,
    -- The commits to deploy before the tip, in order.
    route text[] NOT NULL DEFAULT '{}',
    PRIMARY KEY (repository_id, name)
);
CREATE INDEX ON environments (snapshot_id);

-- What the App has written to each check run `stackseam / NAME`. The row is made before the request, whose answer may be lost.
CREATE TABLE environment_checks (
    repository_id bigint NOT NULL,
    sha text NOT NULL,
    environment text NOT NULL,
    check_run_id bigint,
    -- Digests of what was compared, and of what the check run shows. They are NULL while a request is under way.
    compared text,
    shown text,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (repository_id, sha, environment),
    FOREIGN KEY (repository_id, environment) REFERENCES environments ON DELETE CASCADE
);

-- Two builds with the same result here have the same config and templates. The file that states a build's commit is left out.
CREATE FUNCTION content_of(config bytea, artifact_ids bigint[]) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT encode(sha256(coalesce(config, '') || coalesce(string_agg(
        convert_to(concat_ws(E'\n', name, workflow, moved_out, path), 'UTF8') || hash, '' ORDER BY name, workflow, path
    ), '')), 'hex')
    FROM artifacts JOIN artifact_files ON artifact_id = id
    WHERE id = ANY(artifact_ids) AND '/' || path NOT LIKE '%/stackseam-commit'
$$;
