-- Grain: one row for each finding of too much effort. Each pattern is the CTE of its name. `warranted` is the level that
-- would have done, and what the run spent above it from `position` to `until` is extra. `causes` are signals or rules.
-- `effort_points` names the caller's copy of that view, which is too dear to compute twice.
CREATE MACRO stored.effort_findings(effort_points) AS TABLE
WITH points AS MATERIALIZED (
    SELECT
        *,
        -- A runtime is taken to use the effort that its run started at, until it reports another. A derived effort is
        -- compared only with the last derived one, so the first is no change.
        if(is_derived, derived_before, coalesce(
            lag(coalesce(reported, if(type = 'run.started', decided, NULL), if(seq = 1, decided_before, NULL)) IGNORE NULLS)
                OVER life,
            decided_before
        )) AS used_before,
        last_value(if(decided <> decided_before, rule, NULL) IGNORE NULLS) OVER life AS moved_by,
        type = 'effort.changed' OR (is_derived AND reported <> derived_before) AS is_change
    FROM query_table(effort_points)
    WINDOW life AS (PARTITION BY run_id, life ORDER BY seq)
),

-- An excess ends when the effort in use changes, or more of it is decided.
marks AS MATERIALIZED (
    SELECT
        *,
        lead(if(decided > decided_before OR (is_change AND reported <> used_before), position, NULL) IGNORE NULLS)
            OVER (PARTITION BY run_id ORDER BY position) AS until
    FROM points
),

raises AS (FROM marks WHERE changed_by = 'runtime' AND reported > used_before),

no_signal AS (
    SELECT
        run_id, position, until, time, step, policy_version, least(used_before, decided) AS warranted,
        format('the runtime went up to {} with no blocking signal', reported_effort) AS detail
    FROM raises
    WHERE blocking = []
),

beyond_signal AS (
    SELECT
        run_id, position, until, time, step, policy_version, moved_by AS rule, decided AS warranted,
        format(
            'the runtime went up to {}, though {} was decided for {}',
            reported_effort, effort, array_to_string(blocking, ', ')
        ) AS detail
    FROM raises
    WHERE blocking <> [] AND reported > decided
),

classified_starts AS (
    SELECT
        run_id, position, reported_effort, project, policy_version,
        if(
            classification.blast_radius = 'local' AND classification.reversibility = 'high'
            AND coalesce(classification.uncertainty, 'low') = 'low'
            AND coalesce(classification.risk_of_error, 'low') = 'low',
            'start_when_simple', 'start'
        ) AS setting
    FROM stored.entries
    ANTI JOIN (SELECT run_id FROM stored.entries WHERE kind = 'event' AND blocking <> []) USING (run_id)
    WHERE type = 'run.started' AND classification IS NOT NULL
),

starting_levels AS (
    SELECT
        policy_version, project, setting, lower(rules ->> ('$.effort.' || setting)) AS classified,
        list_position(['lite', 'standard', 'high_assurance'], classified) AS warranted
    FROM stored.policy_rules, unnest(['start', 'start_when_simple']) AS settings (setting)
),

-- A run that names no effort starts at the first one that it shows.
started_high AS (
    SELECT DISTINCT ON (start.run_id)
        start.run_id, mark.position, until, time, step, start.policy_version, 'effort.' || start.setting AS rule,
        coalesce(own.warranted, shared.warranted) AS warranted,
        format(
            'started at {}, though its classification gives {} and no signal ever blocked',
            if(is_derived, mark.reported_effort, effort), coalesce(own.classified, shared.classified)
        ) AS detail
    FROM classified_starts AS start
    ASOF JOIN (FROM marks WHERE reported IS NOT NULL) AS mark ON mark.run_id = start.run_id AND mark.position >= start.position
    JOIN (FROM starting_levels WHERE project IS NULL) AS shared
        ON shared.policy_version = start.policy_version AND shared.setting = start.setting
    LEFT JOIN starting_levels AS own
        ON own.policy_version = start.policy_version AND own.setting = start.setting AND own.project = start.project
    WHERE (mark.position = start.position OR (is_derived AND derived_before IS NULL AND changed_by IS NULL))
        AND if(is_derived, reported, decided) > coalesce(own.warranted, shared.warranted)
    ORDER BY start.run_id, mark.position
),

-- Judged on the first report after a de-escalation, unless the decided effort has moved again by then.
never_lowered AS (
    SELECT
        run_id, position, until, time, step, policy_version, moved_by AS rule, decided AS warranted,
        format('the runtime still used {} after a de-escalation to {}', reported_effort, effort) AS detail
    FROM marks
    WHERE decided <> decided_before OR reported IS NOT NULL
    QUALIFY lag(action) OVER (PARTITION BY run_id, life ORDER BY seq) = 'deescalate'
        AND type <> 'run.started' AND changed_by IS DISTINCT FROM 'user' AND reported > decided
),

derived_escalations AS (
    SELECT
        run_id, life, position, time, step, rule, policy_version,
        list_sort(list_intersect(derived_signals, blocking)) AS causes
    FROM stored.entries
    WHERE action = 'escalate' AND NOT held AND list_has_any(derived_signals, blocking)
),

-- Joined by step, so that each escalation meets only the events up to three calls later.
clearings AS (
    SELECT escalation.position, min(later.position) AS cleared_position, min(later.step) AS cleared_step
    FROM (SELECT *, step + unnest([0, 1, 2, 3]) AS later_step FROM derived_escalations) AS escalation
    JOIN stored.entries AS later
        ON later.run_id = escalation.run_id AND later.life = escalation.life
        AND later.step = later_step AND later.position > escalation.position
    WHERE NOT list_has_any(later.blocking, causes)
    GROUP BY escalation.position
),

needless_escalation AS (
    SELECT
        escalation.run_id, escalation.position, escalation.time, escalation.step, escalation.policy_version,
        escalation.rule, causes,
        format('{} cleared by step {} with no change of effort', array_to_string(causes, ', '), cleared_step) AS detail
    FROM derived_escalations AS escalation
    JOIN clearings USING (position)
    ASOF LEFT JOIN (FROM points WHERE is_change) AS change
        ON change.run_id = escalation.run_id AND change.position > escalation.position
    WHERE change.position IS NULL OR change.position > cleared_position
),

moves AS (
    SELECT
        *,
        decided > decided_before AS upward,
        upward <> lag(upward) OVER (PARTITION BY run_id, life ORDER BY seq) AS turns
    FROM points
    WHERE decided <> decided_before
),

flapping AS (
    SELECT
        run_id,
        min(position) FILTER (turns) AS position,
        max(position) FILTER (turns) AS until,
        max(time) FILTER (turns) AS time,
        max(step) FILTER (turns) AS step,
        arg_max(policy_version, position) AS policy_version,
        arg_max(rule, position) FILTER (NOT upward) AS rule,
        -- The rules that lowered it, unless a person's prompt or choice did so too.
        CASE WHEN bool_and(upward OR action IS NOT DISTINCT FROM 'deescalate')
            THEN list_sort(list(DISTINCT rule) FILTER (NOT upward)) END AS causes,
        min(decided) AS warranted,
        format('the decided effort changed direction {} times', count(*) FILTER (turns)) AS detail
    FROM moves
    GROUP BY run_id
    HAVING count(*) FILTER (turns) >= 3
)

SELECT 'no_signal' AS pattern, * FROM no_signal
UNION ALL BY NAME SELECT 'beyond_signal' AS pattern, * FROM beyond_signal
UNION ALL BY NAME SELECT 'started_high' AS pattern, * FROM started_high
UNION ALL BY NAME SELECT 'never_lowered' AS pattern, * FROM never_lowered
UNION ALL BY NAME SELECT 'needless_escalation' AS pattern, * FROM needless_escalation
UNION ALL BY NAME SELECT 'flapping' AS pattern, * FROM flapping;
