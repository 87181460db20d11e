-- The previous release still runs on this schema: it names none of these columns, and each may be left out.

-- ## Who may take an export

-- A name as a pattern for LIKE, with `%` for each unknown part. It is NULL for a name that has none. CloudFormation
-- allows no brace in a name, so each belongs to an unknown part, and an ellipsis marks a name that was cut.
CREATE FUNCTION pattern_of(name text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN name ~ '[{…]' THEN regexp_replace(regexp_replace(regexp_replace(
        name, '\$\{[^{}]*\}|\{\{[^{}]*\}\}', '%', 'g'), '\$?\{.*\}', '%'), '(\$?\{.*|…)$', '%') END
$$;

-- An index cannot find the patterns that fit a name, so each pattern is filed under an anchor: 2, 4, 8, 16 or 32
-- characters of its longer end, or `%` if both ends are unknown. A pattern of which no letter or digit is known has none.
CREATE FUNCTION anchor_of(pattern text) RETURNS text LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT CASE WHEN pattern !~ '[A-Za-z0-9]' THEN NULL WHEN size IS NULL THEN '%'
        WHEN ending >= size THEN '%' || right(pattern, size) ELSE left(pattern, size) || '%' END
    FROM (SELECT strpos(pattern, '%') - 1 AS start, strpos(reverse(pattern), '%') - 1 AS ending) known,
    LATERAL (SELECT max(size) AS size FROM unnest('{2,4,8,16,32}'::int[]) size WHERE size <= greatest(start, ending)) longest
$$;

-- The anchors of all patterns that may fit a name.
CREATE FUNCTION anchors_for(name text) RETURNS text[] LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY['%', '%' || right(name, 2), '%' || right(name, 4), '%' || right(name, 8), '%' || right(name, 16),
        '%' || right(name, 32), left(name, 2) || '%', left(name, 4) || '%', left(name, 8) || '%', left(name, 16) || '%',
        left(name, 32) || '%']
$$;

-- The id of the output that a read names, or `%` if part of the id is unknown. A key of Parameter Store has none.
CREATE FUNCTION output_id_of(name text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN name LIKE 'ssm:%' THEN NULL WHEN name ~ '[}…][^.]*$' THEN '%' ELSE substring(name FROM '[^.]*$') END
$$;

ALTER TABLE links
    -- The previous release joins `repositories` and says plain `id`, so this has another name.
    ADD row_id bigint GENERATED ALWAYS AS IDENTITY,
    -- For an export, the name under which its output can be read: STACK.OUTPUT. It is NULL until the row is rebuilt.
    ADD output text,
    -- For an export, one repository with a stack that may take it.
    ADD taken_by bigint,
    ADD pattern text GENERATED ALWAYS AS (pattern_of(name)) STORED,
    ADD anchor text GENERATED ALWAYS AS (anchor_of(pattern_of(name))) STORED,
    -- The list of exports is sorted by this and searched in it, and reads nothing but an index to do so.
    ADD words text COLLATE "C" GENERATED ALWAYS AS (
        CASE kind WHEN 'export' THEN lower(left(name || ' ' || stack, 600) COLLATE "C") END
    ) STORED;
CREATE INDEX ON links (installation_id, words, row_id) INCLUDE (repository_id) WHERE kind = 'export';
CREATE INDEX ON links (installation_id, words, row_id) INCLUDE (repository_id)
    WHERE kind = 'export' AND taken_by IS NULL AND pattern IS NULL AND output IS NOT NULL;
CREATE INDEX ON links (taken_by) WHERE taken_by IS NOT NULL;
CREATE INDEX ON links (installation_id, kind, anchor) WHERE pattern IS NOT NULL;
CREATE INDEX ON links (installation_id, output_id_of(name)) WHERE kind = 'read';

-- The imports of the export `giver`, and the reads of its output, that spell the name as it does. An unknown account or
-- region may be any, and a name with unknown parts means the same only within one repository.
CREATE FUNCTION takers_by_name(giver links) RETURNS SETOF links LANGUAGE sql STABLE AS $$
    SELECT * FROM (
        SELECT * FROM links WHERE installation_id = giver.installation_id AND name = giver.name AND kind = 'import'
        UNION ALL
        SELECT * FROM links WHERE installation_id = giver.installation_id AND name = giver.output AND kind = 'read'
    ) taker
    WHERE coalesce(account = giver.account, true) AND coalesce(region = giver.region, true)
        AND (pattern IS NULL OR repository_id = giver.repository_id)
$$;

-- Those that spell it otherwise, and mean it for some value of the unknown parts on either side.
CREATE FUNCTION takers_by_pattern(giver links) RETURNS SETOF links LANGUAGE sql STABLE AS $$
    SELECT * FROM (
        SELECT * FROM links WHERE installation_id = giver.installation_id AND kind = 'import'
            AND anchor = ANY(anchors_for(giver.name)) AND giver.name LIKE pattern ESCAPE '' AND name <> giver.name
            AND (giver.pattern IS NULL OR repository_id = giver.repository_id)
        UNION ALL
        SELECT * FROM links WHERE strpos(giver.output, '{') = 0 AND installation_id = giver.installation_id AND kind = 'read'
            AND anchor = ANY(anchors_for(giver.output)) AND giver.output LIKE pattern ESCAPE ''
        UNION ALL
        -- The exporter's stack has no known name, so a read of any stack's output with that id may mean it.
        SELECT * FROM links WHERE strpos(giver.output, '{') > 0 AND installation_id = giver.installation_id AND kind = 'read'
            AND output_id_of(name) IN (output_id_of(giver.output), '%') AND (pattern IS NULL OR anchor IS NOT NULL)
            AND (name, repository_id) <> (giver.output, giver.repository_id)
    ) taker
    WHERE coalesce(account = giver.account, true) AND coalesce(region = giver.region, true)
$$;

-- Why it is not certain that `taker` gets its value from `giver`. It is NULL if that is certain. As in a review, two
-- stacks of one repository that state no account are taken to share one, and those of two repositories are not.
CREATE FUNCTION doubt_of(taker links, giver links) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE
        WHEN taker.pattern IS NOT NULL OR taker.name <> giver.name AND taker.name <> giver.output THEN 'name'
        WHEN (taker.account, taker.region) IS DISTINCT FROM (giver.account, giver.region)
            OR taker.repository_id <> giver.repository_id AND (giver.account IS NULL OR giver.region IS NULL) THEN 'environment'
        WHEN NOT taker.certain THEN 'condition'
    END
$$;

-- The value for `taken_by`. A repository that the App has lost access to does not count. Its plan is kept, and one that
-- was made while `links` was small would scan it for each export.
CREATE FUNCTION first_taker(giver links) RETURNS bigint LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN (
        SELECT repository_id FROM (
            SELECT repository_id FROM takers_by_name(giver) UNION ALL SELECT repository_id FROM takers_by_pattern(giver)
        ) taker WHERE (SELECT hidden_at FROM repositories WHERE id = taker.repository_id) IS NULL LIMIT 1
    );
END
$$;

-- All that one stack takes from another. Rebuilt from `links`.
CREATE TABLE flows (
    id bigint GENERATED ALWAYS AS IDENTITY,
    installation_id bigint NOT NULL,
    from_repository_id bigint NOT NULL REFERENCES repositories ON DELETE CASCADE,
    from_stack text NOT NULL,
    from_account text,
    from_region text,
    to_repository_id bigint NOT NULL REFERENCES repositories ON DELETE CASCADE,
    to_stack text NOT NULL,
    to_account text,
    to_region text,
    exports text[] NOT NULL,
    outputs text[] NOT NULL,
    -- At least one of these is surely taken.
    certain boolean NOT NULL,
    -- As in `links`.
    words text COLLATE "C" GENERATED ALWAYS AS (
        lower((left(from_stack, 300) || ' ' || left(to_stack, 300)) COLLATE "C")
    ) STORED
);
CREATE INDEX ON flows (installation_id, words, id) INCLUDE (from_repository_id, to_repository_id);
CREATE INDEX ON flows (from_repository_id);
CREATE INDEX ON flows (to_repository_id);

-- ## How far a repository's rows can be trusted

ALTER TABLE repositories
    -- What builds its templates, going by its files. NULL: no file tells.
    ADD tool text,
    -- These describe its rows in `links`. A stack is partly seen if a macro, an include or an absent nested template
    -- may hide some of its imports.
    ADD stack_count bigint,
    ADD export_count bigint NOT NULL DEFAULT 0,
    ADD import_count bigint NOT NULL DEFAULT 0,
    ADD partly_seen_stacks bigint NOT NULL DEFAULT 0,
    -- The first commit of its timeline. Nothing is known of what came before.
    ADD timeline_start_sha text,
    ADD timeline_start_at timestamptz;
UPDATE repositories SET (export_count, import_count) = (
    SELECT count(*) FILTER (WHERE kind = 'export'), count(*) FILTER (WHERE kind = 'import') FROM links
    WHERE repository_id = repositories.id
);
-- A survey learns whether a repository's builds are failing, and the tool of one that has yet to upload templates.
UPDATE repositories SET surveyed_at = NULL WHERE expects_templates;

-- For each workflow, the newest commit of the default branch whose templates the index lacks through a fault.
CREATE TABLE failed_builds (
    repository_id bigint NOT NULL REFERENCES repositories ON DELETE CASCADE,
    -- Empty if the fault is not one workflow's.
    workflow text NOT NULL,
    sha text NOT NULL,
    started_at timestamptz NOT NULL,
    -- A sentence, with users' text between backticks.
    cause text NOT NULL,
    PRIMARY KEY (repository_id, workflow)
);

-- The stacks whose rows in `links` come from an earlier version of a file that is no template any more.
CREATE TABLE doubted_stacks (
    repository_id bigint NOT NULL REFERENCES repositories ON DELETE CASCADE,
    stack text NOT NULL,
    path text NOT NULL
);
CREATE INDEX ON doubted_stacks (repository_id);

ALTER TABLE artifacts
    -- Its JSON and YAML files that were not kept, being no templates. The previous release did not note them.
    ADD other_files text[] NOT NULL DEFAULT '{}',
    -- The templates that an earlier artifact has lent it. Only a derived artifact has any.
    ADD lent_files text[] NOT NULL DEFAULT '{}';

-- ## The timeline

ALTER TABLE snapshots
    -- When its commit was pushed to the default branch. The snapshots that have this make up the timeline, in this order.
    ADD pushed_at timestamptz,
    -- The TIMELINE_VERSION that compared it with the snapshot before it. One with a lower version is compared again.
    ADD timeline_version integer NOT NULL DEFAULT 0,
    -- Its artifacts as the index and the timeline take them. NULL unless one of them has been lent a template.
    ADD completed_artifacts bigint[];
CREATE INDEX ON snapshots (repository_id, pushed_at, built_at, id) WHERE pushed_at IS NOT NULL;

ALTER TABLE export_events
    -- What happened. `change` has the nearest of the previous release's four words, and stands in where this is NULL.
    ADD kind text,
    ADD former_stack text,
    -- The templates prove it.
    ADD certain boolean NOT NULL DEFAULT true,
    -- A sentence, with users' text between backticks.
    ADD cause text,
    -- It happened after this commit, and no later than `sha`. NULL: the previous release did not note that.
    ADD after_sha text,
    -- No commit lies between the two.
    ADD exact boolean NOT NULL DEFAULT false;
CREATE INDEX ON export_events (repository_id, sha);
CREATE INDEX ON export_events (installation_id, happened_at) WHERE change IN ('renamed', 'removed');

-- A merge group's commit has a snapshot under its target branch, and may never have been merged.
UPDATE snapshots SET pushed_at = snapshots.built_at
FROM repositories JOIN snapshots indexed ON indexed.id = indexed_snapshot_id
WHERE (snapshots.repository_id, snapshots.branch) = (repositories.id, indexed.branch) AND snapshots.built_at <= indexed.built_at
    AND (snapshots.id = indexed.id
        OR EXISTS (SELECT FROM export_events WHERE (repository_id, sha) = (repositories.id, snapshots.sha))
        OR NOT EXISTS (SELECT FROM merge_groups WHERE (repository_id, head_sha) = (repositories.id, snapshots.sha)));

-- The previous release had a repository's first commit add all its exports. Without its snapshot, the commit of the
-- oldest event may not have been the first, so its events stay and claim less.
WITH firsts AS (
    SELECT DISTINCT ON (repository_id) repository_id, sha, happened_at FROM export_events ORDER BY repository_id, id
), starts AS (
    UPDATE repositories SET timeline_start_sha = sha, timeline_start_at = happened_at FROM firsts WHERE id = repository_id
), additions AS (
    SELECT id, (repository_id, sha) IN (SELECT repository_id, sha FROM snapshots) AS is_stored
    FROM export_events JOIN firsts USING (repository_id, sha) WHERE change = 'added'
), kept AS (
    UPDATE export_events SET kind = 'first_seen' WHERE id IN (SELECT id FROM additions WHERE NOT is_stored)
)
DELETE FROM export_events WHERE id IN (SELECT id FROM additions WHERE is_stored);

-- ## What became of a finding

-- NULL: it is open, or the previous release noted its end and GitHub has not been asked since.
ALTER TABLE pulls ADD merged boolean;

-- A finding that was neither fixed nor waived shares the fate of its pull request.
CREATE FUNCTION outcome_of(state text, open boolean, merged boolean) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN state <> 'open' OR open THEN state WHEN merged THEN 'merged' WHEN NOT merged THEN 'closed' ELSE 'ended' END
$$;

-- The head's artifacts that the finding lay in. A head that lacks one of them does not show that it is fixed.
ALTER TABLE findings ADD artifacts text[] NOT NULL DEFAULT '{}';
-- The previous release took a finding for fixed when a head lacked its stack. It stays so if any later review saw that
-- stack. The report is searched as text, because the JSON operators refuse some strings that templates may hold.
UPDATE findings SET state = 'open', fixed_sha = NULL, fixed_at = NULL
WHERE state = 'fixed' AND (
    SELECT bool_and(partial AND (
        strpos(report::text, '"code":"artifact-absent","stack":' || to_json(stack)::text) > 0
        OR strpos(report::text, '"code":"artifact-absent","stack":' || to_json(split_part(stack, '/', 1))::text) > 0))
    FROM reviews WHERE (repository_id, pull_number) = (findings.repository_id, findings.pull_number)
        AND id > review_id AND NOT merge_group AND base_sha IS NOT NULL
);

-- Why there was nothing to compare, as data. NULL for a review with a report, and for one of the previous release.
ALTER TABLE reviews ADD obstacle json;

-- ## The setup

-- For a state, the organization that the App is being made in. NULL: a personal account.
ALTER TABLE setup_tickets ADD organization text;
