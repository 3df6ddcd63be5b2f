-- Grain: one row for each event that starts a life, reports or shows an effort, or can change the decided effort.
-- Levels are numbers here, from 1 for lite to 3 for high_assurance, so that they compare.
-- The macro's `entries` names a table with all entries of some runs, since a filter on the view would come too late.
CREATE MACRO stored.effort_points(entries) AS TABLE
WITH derived AS MATERIALIZED (FROM stored.derived_efforts(entries)),

lowered AS (SELECT run_id, position FROM query_table(entries) SEMI JOIN derived USING (run_id) WHERE action = 'deescalate'),

-- The first reply after a de-escalation shows whether it was followed, even where nothing changed.
next_replies AS (
    SELECT DISTINCT reply.run_id, reply.position
    FROM lowered
    ASOF JOIN (
        SELECT run_id, position FROM stored.effort_sightings(entries) SEMI JOIN lowered USING (run_id) WHERE is_reply
    ) AS reply ON reply.run_id = lowered.run_id AND reply.position > lowered.position
),

shown AS (
    SELECT position, level, level_before, changed_by FROM derived
    UNION ALL
    SELECT reply.position, level, level, NULL
    FROM next_replies AS reply
    ASOF JOIN derived ON derived.run_id = reply.run_id AND derived.position <= reply.position
    WHERE derived.position < reply.position
),

points AS (
    SELECT
        run_id, life, seq, position, time, step, type, action, rule, policy_version, blocking, effort,
        ['lite', 'standard', 'high_assurance'] AS levels,
        if(type = 'effort.changed', entry.changed_by, shown.changed_by) AS changed_by,
        coalesce(entry.reported_effort, levels[shown.level]) AS reported_effort,
        list_position(levels, effort) AS decided,
        list_position(levels, effort_before) AS before_decision,
        coalesce(list_position(levels, entry.reported_effort), shown.level) AS reported,
        entry.reported_effort IS NULL AND shown.level IS NOT NULL AS is_derived,
        shown.level_before AS derived_before
    FROM query_table(entries) AS entry
    LEFT JOIN shown USING (position)
    WHERE seq = 1 OR type IN ('run.started', 'user.prompted', 'effort.changed') OR effort_before <> effort_after
        OR shown.level IS NOT NULL
)

SELECT
    * EXCLUDE (levels, before_decision),
    coalesce(lag(decided) OVER (PARTITION BY run_id, life ORDER BY seq), before_decision, decided) AS decided_before
FROM points;

CREATE VIEW stored.effort_points AS FROM stored.effort_points('stored.entries');

COMMENT ON VIEW stored.effort_points IS 'One row for each event at which the decided effort or the one in use can change.';
