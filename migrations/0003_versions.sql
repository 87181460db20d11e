-- The previous release still runs on this schema: it names none of these columns, and each has a default.

-- Whether the head lacked an artifact that the base has. A run that starts later may bring it.
ALTER TABLE reviews ADD partial boolean NOT NULL DEFAULT false;
-- The report is searched as text, because the JSON operators refuse some strings that templates may hold. This is
-- the one slow statement, so it comes before any other table is locked.
UPDATE reviews SET partial = true WHERE report::text LIKE '%"code":"artifact-absent"%';

-- The LINKS_VERSION that derived the repository's rows in `links`. Rows of a lower one are rebuilt from the templates.
ALTER TABLE repositories ADD links_version integer NOT NULL DEFAULT 0;

-- The FOOTPRINT_VERSION that derived the pull request's rows in `pull_links`. An open pull request with a lower one is
-- reviewed again. The previous release's rows serve as version 1, so that an upgrade does not review every one.
ALTER TABLE pulls ADD footprint_version integer NOT NULL DEFAULT 1;

-- The message as a list of text, stacks and pull requests. It is NULL in a row that the previous release wrote.
ALTER TABLE findings ADD message_parts json;

-- Whether the import or read `taker` may get its value from the export or output `giver`. An unknown account or region
-- may be any, and a name with unknown parts means the same only within one repository. The planner inlines this
-- function, so the indexes of `links` serve it.
CREATE FUNCTION takes_from(taker links, giver links) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT taker.installation_id = giver.installation_id AND taker.name = giver.name
        AND taker.kind = CASE giver.kind WHEN 'export' THEN 'import' ELSE 'read' END
        AND coalesce(taker.account = giver.account, true) AND coalesce(taker.region = giver.region, true)
        AND (strpos(giver.name, '${') = 0 OR taker.repository_id = giver.repository_id)
$$;
