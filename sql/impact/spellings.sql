-- The first half of an impact map: every path that an event names, as it is spelled there.
-- $shown is true of the events that the map is about. Other changes only tell what changes together.
CREATE TEMP TABLE impact_runs AS
SELECT
    run_id,
    coalesce(arg_min(project, position), '') AS project,
    arg_min(run_workspace, position) AS first_workspace,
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

CREATE TEMP TABLE impact_spellings AS
WITH naming AS (
    SELECT
        run_id, position, step, type, written_paths, changed_files OR ok IS NOT false AS worked, $shown AS shown,
        if(evidence_json IS NULL, named_paths, list_concat(named_paths, cited_files(evidence_json))) AS spellings
    FROM stored.entries
    WHERE (named_paths IS NOT NULL OR evidence_json IS NOT NULL) AND (shown OR written_paths IS NOT NULL)
),

named AS (
    SELECT
        run_id, position, step, shown, spelling,
        CASE
            WHEN type = 'change.proposed' THEN 'proposed'
            WHEN list_contains(written_paths, spelling) THEN if(type = 'tool.finished' AND worked, 'changed', 'proposed')
            WHEN type = 'tool.finished' THEN 'read'
            ELSE 'named'
        END AS use
    FROM (SELECT *, unnest(spellings) AS spelling FROM naming)
    WHERE spelling <> '' AND (type <> 'tool.finished' OR position IN (SELECT position FROM stored.calls))
),

starts AS (
    SELECT run_id, position, run_workspace FROM stored.entries WHERE run_workspace IS NOT NULL
)

SELECT named.*, project, coalesce(run_workspace, first_workspace, '') AS workspace
FROM named
ASOF LEFT JOIN starts USING (run_id, position)
JOIN impact_runs USING (run_id)
WHERE shown OR use = 'changed';

SELECT DISTINCT workspace, spelling FROM impact_spellings;
