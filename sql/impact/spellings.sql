-- The first half of an impact map: every path that an event names, as it is spelled there.
-- $shown is true of the events that the map is about. Other changes only tell what changes together.
CREATE TEMP TABLE impact_runs AS
SELECT
    run_id,
    coalesce(arg_min(project, position), '') AS project,
    max(position) AS last_position,
    list_distinct(
        [arg_min(task_id, position)]
        || coalesce(flatten(list(affected_task_ids) FILTER (len(affected_task_ids) > 0 AND ($shown))), [])
    ) AS tasks
FROM stored.entries
WHERE kind = 'event'
GROUP BY run_id
HAVING bool_or($shown) OR bool_or(changed_files OR len(written_paths) > 0);

-- A reference counts if it reads as a file: `a/b.py`, `a/b.py:12`, `a/b.py::test` or `{"path": "a/b.py"}`.
CREATE TEMP MACRO cited_files(refs) AS list_filter(
    [
        regexp_replace(
            coalesce(ref ->> 'path', ref ->> 'file', ref ->> 'ref', if(json_type(ref) = 'VARCHAR', ref ->> '$$', NULL)),
            '(::.*|#L\d.*|(:\d+)+(-\d+)?)$$', ''
        )
        FOR ref IN json_extract(refs, '$$[*]')
    ],
    lambda name: regexp_full_match(name, '([A-Za-z]:[/\\])?[^\s:]*\.[A-Za-z][A-Za-z0-9]{0,9}')
);

-- A table of its own: the planner takes these rows for few, and would hold them all in a join's memory.
CREATE TEMP TABLE impact_named AS
WITH naming AS (
    SELECT
        run_id, position, step, type, written_paths, changed_files OR ok IS NOT false AS worked, $shown AS shown,
        if(evidence_json IS NULL, named_paths, list_concat(named_paths, cited_files(evidence_json))) AS spellings
    FROM stored.entries
    WHERE (named_paths IS NOT NULL OR evidence_json IS NOT NULL) AND (shown OR written_paths IS NOT NULL)
)

SELECT
    run_id, position, step, shown, spelling,
    CASE
        WHEN type = 'change.proposed' THEN 'proposed'
        WHEN list_contains(written_paths, spelling) THEN if(type = 'tool.finished' AND worked, 'changed', 'proposed')
        WHEN type = 'tool.finished' THEN 'read'
        ELSE 'named'
    END::ENUM ('changed', 'proposed', 'read', 'named') AS use  -- the weightiest first
FROM (SELECT *, unnest(spellings) AS spelling FROM naming)
WHERE spelling <> '' AND (type <> 'tool.finished' OR position IN (SELECT position FROM stored.calls));

-- A workspace holds until the run names another, and its first one also for what came before.
CREATE TEMP TABLE impact_spellings AS
WITH workspaces AS (
    SELECT
        run_id, workspace, if(row_number() OVER in_run = 1, 0, position) AS since,
        lead(position, 1, 1::BIGINT << 62) OVER in_run AS until
    FROM (
        SELECT run_id, position, run_workspace AS workspace
        FROM stored.entries
        WHERE run_workspace IS NOT NULL
        QUALIFY workspace IS DISTINCT FROM lag(workspace) OVER (PARTITION BY run_id ORDER BY position)
    )
    WINDOW in_run AS (PARTITION BY run_id ORDER BY position)
)

SELECT named.*, project, coalesce(workspace, '') AS workspace
FROM impact_named AS named
LEFT JOIN workspaces ON workspaces.run_id = named.run_id AND position >= since AND position < until
JOIN impact_runs ON impact_runs.run_id = named.run_id
WHERE shown OR use = 'changed';

DROP TABLE impact_named;

SELECT DISTINCT workspace, spelling FROM impact_spellings;
