-- Grain: one row for each finding, the most frequent pattern first. Each pattern is the CTE of its name.
CREATE VIEW over_escalation AS
WITH effort_points AS (FROM stored.effort_points),

-- A runtime is taken to use the effort that its run started at, until it reports another.
reports AS (
    SELECT
        *,
        lag(coalesce(reported, if(type = 'run.started', decided, decided_before)), 1, decided_before)
            OVER (PARTITION BY run_id, life ORDER BY seq) AS used_before
    FROM effort_points
    WHERE seq = 1 OR type = 'run.started' OR reported IS NOT NULL
),

raises AS (
    FROM reports WHERE changed_by = 'runtime' AND reported > used_before
),

no_signal AS (
    SELECT run_id, time, step, format('the runtime went up to {} with no blocking signal', reported_effort) AS detail
    FROM raises
    WHERE blocking = []
),

beyond_signal AS (
    SELECT
        run_id, time, step,
        format(
            'the runtime went up to {}, though {} was decided for {}',
            reported_effort, effort, array_to_string(blocking, ', ')
        ) AS detail
    FROM raises
    WHERE blocking <> [] AND reported > decided
),

classified_starts AS (
    SELECT
        run_id, time, step, effort,
        if(
            classification.blast_radius = 'local' AND classification.reversibility = 'high'
            AND coalesce(classification.uncertainty, 'low') = 'low'
            AND coalesce(classification.risk_of_error, 'low') = 'low',
            'lite', 'standard'
        ) AS classified
    FROM stored.entries
    WHERE type = 'run.started' AND reported_effort IS NOT NULL AND classification IS NOT NULL
),

started_high AS (
    SELECT DISTINCT ON (run_id)
        run_id, time, step,
        format('started at {}, though its classification gives {} and no signal ever blocked', effort, classified)
    FROM classified_starts
    WHERE effort NOT IN ('lite', classified)
        AND run_id NOT IN (SELECT run_id FROM stored.entries WHERE kind = 'event' AND blocking <> [])
    ORDER BY run_id, step, time
),

-- Judged on the first report after a de-escalation, unless the decided effort has moved again by then.
never_lowered AS (
    SELECT run_id, time, step, format('the runtime still used {} after a de-escalation to {}', reported_effort, effort)
    FROM effort_points
    WHERE decided <> decided_before OR reported IS NOT NULL
    QUALIFY lag(action) OVER (PARTITION BY run_id, life ORDER BY seq) = 'deescalate'
        AND changed_by = 'runtime' AND reported > decided
),

-- One row for each derived escalation and each of the steps up to three calls later.
derived_escalations AS (
    SELECT
        run_id, life, seq, time, step,
        list_sort(list_intersect(derived_signals, blocking)) AS causes,
        step + unnest([0, 1, 2, 3]) AS later_step
    FROM stored.entries
    WHERE action = 'escalate' AND NOT held AND list_has_any(derived_signals, blocking)
),

aftermaths AS (
    SELECT
        escalation.run_id, escalation.time, escalation.step, causes,
        min(later.seq) FILTER (NOT list_has_any(later.blocking, causes)) AS cleared_seq,
        min(later.step) FILTER (NOT list_has_any(later.blocking, causes)) AS cleared_step,
        min(later.seq) FILTER (later.type = 'effort.changed') AS changed_seq
    FROM derived_escalations AS escalation
    JOIN stored.entries AS later
        ON later.run_id = escalation.run_id AND later.life = escalation.life
        AND later.step = later_step AND later.seq > escalation.seq
    GROUP BY escalation.run_id, escalation.life, escalation.seq, escalation.time, escalation.step, causes
),

needless_escalation AS (
    SELECT
        run_id, time, step,
        format('{} cleared by step {} with no change of effort', array_to_string(causes, ', '), cleared_step)
    FROM aftermaths
    WHERE cleared_seq < changed_seq OR (cleared_seq IS NOT NULL AND changed_seq IS NULL)
),

needless_assessment AS (
    SELECT run_id, time, step, 'an assessment found only an implementation detail'
    FROM stored.entries
    WHERE assessment = 'silent_continue' AND assessed_level = 'implementation'
),

human_answers AS (
    SELECT run_id, time, approved, unnest(closed) AS halt_id
    FROM stored.entries
    WHERE type = 'human.responded'
),

rubber_stamp AS (
    SELECT
        NULL, max(answer.time), NULL,
        format('people approved {} of {} checkpoints of the rule {}', count(*) FILTER (approved), count(*), halt.rule)
    FROM human_answers AS answer
    JOIN decisions AS halt ON halt.run_id = answer.run_id AND halt.id = answer.halt_id AND halt.halts
    GROUP BY halt.rule
    HAVING count(*) FILTER (approved) >= 10 AND 100 * count(*) FILTER (approved) >= 95 * count(*)
),

turns AS (
    SELECT run_id, time, step, decided > decided_before AS upward
    FROM effort_points
    WHERE decided <> decided_before
    QUALIFY upward <> lag(upward) OVER (PARTITION BY run_id, life ORDER BY seq)
),

flapping AS (
    SELECT run_id, max(time), max(step), format('the decided effort changed direction {} times', count(*))
    FROM turns
    GROUP BY run_id
    HAVING count(*) >= 3
),

findings (pattern, run_id, time, step, detail) AS (
    SELECT 'no_signal', * FROM no_signal
    UNION ALL SELECT 'beyond_signal', * FROM beyond_signal
    UNION ALL SELECT 'started_high', * FROM started_high
    UNION ALL SELECT 'never_lowered', * FROM never_lowered
    UNION ALL SELECT 'needless_escalation', * FROM needless_escalation
    UNION ALL SELECT 'needless_assessment', * FROM needless_assessment
    UNION ALL SELECT 'rubber_stamp', * FROM rubber_stamp
    UNION ALL SELECT 'flapping', * FROM flapping
)

SELECT run_id, pattern, detail, step, time
FROM findings
ORDER BY count(*) OVER (PARTITION BY pattern) DESC, pattern, time DESC NULLS LAST, run_id, step, detail;

COMMENT ON VIEW over_escalation IS 'One row for each finding of more effort, assessment or asking than was needed.';
COMMENT ON COLUMN over_escalation.run_id IS 'The run; NULL for rubber_stamp, which is about a rule.';
COMMENT ON COLUMN over_escalation.pattern IS 'The kind of finding, such as no_signal or flapping.';
COMMENT ON COLUMN over_escalation.detail IS 'What happened, in a sentence.';
COMMENT ON COLUMN over_escalation.step IS 'The step at which it happened, or last did.';
COMMENT ON COLUMN over_escalation.time IS 'When it happened, or last did.';
