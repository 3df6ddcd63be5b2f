-- Grain: one row for each event that starts a life, reports an effort, or can change the decided effort.
-- Levels are numbers here, from 1 for lite to 3 for high_assurance, so that they compare.
CREATE VIEW stored.effort_points AS
WITH points AS (
    SELECT
        run_id, life, seq, time, step, type, action, changed_by, blocking, effort, reported_effort,
        ['lite', 'standard', 'high_assurance'] AS levels,
        list_position(levels, effort) AS decided,
        list_position(levels, effort_before) AS before_decision,
        list_position(levels, reported_effort) AS reported
    FROM stored.entries
    WHERE seq = 1 OR type IN ('run.started', 'user.prompted', 'effort.changed') OR effort_before <> effort_after
)

SELECT
    * EXCLUDE (levels, before_decision),
    coalesce(lag(decided) OVER (PARTITION BY run_id, life ORDER BY seq), before_decision, decided) AS decided_before
FROM points;

COMMENT ON VIEW stored.effort_points IS 'One row for each event at which decided or reported effort can change.';
