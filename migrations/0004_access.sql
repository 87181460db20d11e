-- The previous release still runs on this schema: it names none of these columns, and each has a default.

-- The App that GitHub last confirmed the installation to. Another App cannot tell whether it has ended.
ALTER TABLE installations ADD app_id bigint;
-- It rises with each change to what the installation's reviews look up, so that a review can tell whether it has missed one.
ALTER TABLE installations ADD index_version bigint NOT NULL DEFAULT 0;

-- Since then the App has no access. Nothing of the repository is shown or counted, and after a grace period it goes.
ALTER TABLE repositories ADD hidden_at timestamptz;

-- The commit that it was built for. A snapshot of another commit has carried it over.
ALTER TABLE artifacts ADD built_for text;
UPDATE artifacts SET built_for = (
    SELECT sha FROM snapshot_artifacts JOIN snapshots ON snapshots.id = snapshot_id
    WHERE artifact_id = artifacts.id ORDER BY built_at, snapshots.id LIMIT 1
);
-- The size of the JSON and YAML files that were read from it.
ALTER TABLE artifacts ADD bytes bigint;
-- About how many exports and imports it has. Each takes far more memory than its text.
ALTER TABLE artifacts ADD names bigint NOT NULL DEFAULT 0;
-- The templates whose stacks a later artifact has taken over. Only a derived artifact, whose id is negative, has any.
ALTER TABLE artifacts ADD moved_out text[] NOT NULL DEFAULT '{}';

ALTER TABLE pulls ADD opened_at timestamptz;
-- When the present head was pushed or the pull request opened with it. Only these surely renew GitHub's test merge.
ALTER TABLE pulls ADD merge_renewed_at timestamptz;

-- The pull request's own verdict. Its check run shows a worse one if another pull request with that head has one.
ALTER TABLE checks ADD own_conclusion text CHECK (own_conclusion IN ('success', 'failure', 'neutral'));
UPDATE checks SET own_conclusion = conclusion FROM reviews WHERE reviews.id = review_id;

-- When a check run first showed it. It is 'infinity' until then, and NULL if the previous release stored the review.
ALTER TABLE reviews ADD shown_at timestamptz;

-- Workflow runs as their webhooks had them. GitHub's filtered lists come from a search index, which can lag.
CREATE TABLE runs (
    repository_id bigint NOT NULL REFERENCES repositories ON DELETE CASCADE,
    id bigint NOT NULL,
    head_sha text NOT NULL,
    -- NULL unless a push started it.
    pushed_branch text,
    -- It rises as the run ends and as it is run again.
    progress bigint NOT NULL,
    run json NOT NULL,
    heard_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (repository_id, id)
);
CREATE INDEX ON runs (repository_id, head_sha);
CREATE INDEX ON runs (repository_id, pushed_branch, id) WHERE pushed_branch IS NOT NULL;

-- The exports, outputs and keys that a branch has lost. A pull request that was open then must not start to take one.
CREATE TABLE dropped_links (
    repository_id bigint NOT NULL REFERENCES repositories ON DELETE CASCADE,
    branch text NOT NULL,
    kind text NOT NULL CHECK (kind IN ('export', 'output')),
    name text NOT NULL,
    account text,
    region text,
    stack text NOT NULL,
    certain boolean NOT NULL,
    dropped_at timestamptz NOT NULL
);
CREATE INDEX ON dropped_links (repository_id, branch, dropped_at);
-- The timeline does not say whether a condition guarded the export, so these rows prove no error.
INSERT INTO dropped_links
SELECT repository_id, default_branch, 'export', coalesce(former_name, name), account, region, stack, false, happened_at
FROM export_events JOIN repositories ON repositories.id = repository_id WHERE change IN ('removed', 'renamed');

-- The previous release stored what a 404 seemed to say. These rows are only a cache.
DELETE FROM answers;
