-- Grain: one row for each failed call that its agent got past: within ten calls, a call with the same aim succeeded.
-- The aim is the kind of call, or for a kind as wide as `run`, the program. Looking ahead by a fixed number of steps
-- keeps this an equality join, whatever the length of a run.
CREATE MACRO stored.program(label) AS regexp_extract(
    label, '^(?:cd \S+ && |\w+=\S* )*(\S+(?: -m \S+| [a-z]+)?)(?: |$)', 1
);

CREATE VIEW stored.recoveries AS
WITH ahead AS (
    SELECT position, hash(run_id, life, agent_id) AS agent, call_kind, label, step + unnest(range(1, 11)) AS later_step
    FROM stored.failures
    WHERE label IS NOT NULL
),

successes AS (
    SELECT
        failed.position, failed.call_kind AS failed_kind, failed.label AS failed_label,
        later.position AS later_position, later.step, later.call_kind, later.label,
        later.label = failed.label OR later.call_kind = failed.call_kind AND (
            failed.call_kind NOT IN ('run', 'other') OR stored.program(later.label) = stored.program(failed.label)
        ) AS same_aim
    FROM ahead AS failed
    JOIN stored.calls AS later ON hash(later.run_id, later.life, later.agent_id) = agent AND later.step = later_step
    WHERE later.ok
),

passes AS (
    SELECT
        position,
        any_value(failed_kind) AS failed_kind,
        any_value(failed_label) AS failed_label,
        min(later_position) FILTER (same_aim) AS past_position,
        min(step) FILTER (same_aim) AS past_step,
        arg_min(label, step) FILTER (same_aim) AS past_label,
        min(step) FILTER (call_kind = 'edit') < past_step AS edited,
        min(step) FILTER (call_kind IN ('read', 'search')) < past_step AS looked,
        min(step) FILTER (call_kind IN ('run', 'network')) < past_step AS ran,
        arg_min(label, step) FILTER (call_kind IN ('run', 'network')) AS ran_label,
        arg_min(label, step) FILTER (call_kind = 'edit') AS edit_label
    FROM successes
    GROUP BY position
    HAVING past_position IS NOT NULL
)

SELECT
    position,
    past_position,
    past_step,
    CASE
        WHEN failed_kind = 'edit' THEN if(looked, 'read, then edited again', 'edited again')
        WHEN failed_kind IN ('read', 'search') AND past_label <> failed_label THEN 'looked elsewhere'
        WHEN contains(past_label, '<<') THEN 'wrote a script and ran it'
        WHEN stored.program(past_label) <> stored.program(failed_label)
            THEN format('used {} instead', stored.program(past_label))
        WHEN edited THEN 'edited, then retried'
        WHEN ran THEN format('ran {}, then retried', stored.program(ran_label))
        WHEN past_label <> failed_label THEN 'changed the arguments'
        ELSE 'retried'
    END AS way_past,
    CASE
        WHEN way_past = 'edited, then retried' THEN edit_label
        WHEN starts_with(way_past, 'ran ') THEN ran_label
        ELSE past_label
    END AS way_past_call
FROM passes;

COMMENT ON VIEW stored.recoveries IS 'One row for each failed call that its agent got past, with how.';
