-- Grain: one row for each event at which a run's reasoning level or model first shows an effort, or shows another.
-- The policy's effort.in_use gives the levels: numbers here, from 1 for lite to 3 for high_assurance.
-- `entries` names a table with all entries of some runs. A run that sends effort.changed is taken at its word, and has no rows.
CREATE MACRO stored.derived_efforts(entries) AS TABLE
WITH policies AS MATERIALIZED (FROM stored.policy_rules),

named AS (
    SELECT
        run_id,
        arg_min(project, position) AS project,
        arg_min(model, position) FILTER (type = 'run.started') AS model,
        bool_or(type = 'effort.changed' AND reported_effort IS NOT NULL) AS states_effort
    FROM query_table(entries)
    WHERE project IS NOT NULL OR type IN ('run.started', 'effort.changed')
    GROUP BY run_id
),

-- A setting keeps the policy that first met it, so that a new policy does not look like a change of effort.
settings AS (
    SELECT
        run_id, model, reasoning_effort, is_reply,
        min(position) AS position,
        arg_min(policy_version, position) AS policy_version
    FROM stored.effort_sightings(entries)
    GROUP BY run_id, model, reasoning_effort, is_reply
),

mapped AS (
    SELECT
        setting.*,
        named.project,
        lower(coalesce(setting.model, named.model)) AS model_name
    FROM settings AS setting
    LEFT JOIN named USING (run_id)
    WHERE states_effort IS NOT true
),

-- The reasoning level comes first, then the longest pattern that matches the model.
meanings AS (
    SELECT
        kind.policy_version, kind.project, model_name, reasoning_effort,
        coalesce(own.rules, shared.rules) -> '$.effort.in_use' AS in_use,
        list_filter(json_keys(in_use, '$.reasoning'), lambda name: lower(name) = reasoning_effort)[1] AS level_name,
        list_max([
            {size: len(name), name: name} FOR name IN json_keys(in_use, '$.models') IF model_name GLOB lower(name)
        ]).name AS pattern,
        level_name IS NOT NULL AS by_reasoning,
        list_position(['lite', 'standard', 'high_assurance'], lower(coalesce(
            json_transform(in_use -> 'reasoning', '"MAP(VARCHAR, VARCHAR)"')[level_name],
            json_transform(in_use -> 'models', '"MAP(VARCHAR, VARCHAR)"')[pattern]
        ))) AS level
    FROM (SELECT DISTINCT policy_version, project, model_name, reasoning_effort FROM mapped) AS kind
    JOIN (FROM policies WHERE project IS NULL) AS shared ON shared.policy_version = kind.policy_version
    LEFT JOIN policies AS own ON own.policy_version = kind.policy_version AND own.project = kind.project
),

-- Sources differ in what they tell, and a level beside a bare model would look like a change. So each run keeps its best.
rated AS (
    SELECT run_id, model, mapped.reasoning_effort, is_reply, position, level
    FROM mapped
    JOIN meanings
        ON meanings.policy_version = mapped.policy_version AND meanings.project IS NOT DISTINCT FROM mapped.project
        AND meanings.model_name IS NOT DISTINCT FROM mapped.model_name
        AND meanings.reasoning_effort IS NOT DISTINCT FROM mapped.reasoning_effort
    WHERE level IS NOT NULL
    QUALIFY CASE
        WHEN bool_or(by_reasoning AND is_reply) OVER (PARTITION BY run_id)
            THEN is_reply AND by_reasoning = bool_or(by_reasoning AND is_reply) OVER (PARTITION BY run_id, model)
        ELSE by_reasoning = bool_or(by_reasoning) OVER (PARTITION BY run_id)
    END
),

spans AS (
    SELECT run_id, min(position) AS position, min(level) AS level, min(level) < max(level) AS varies
    FROM rated
    GROUP BY run_id
),

-- Only the runs that show several levels are put in order.
varying AS MATERIALIZED (FROM rated SEMI JOIN (FROM spans WHERE varies) USING (run_id)),

sightings AS (
    SELECT
        seen.run_id, seen.position, seen.model, message_id, input_tokens, by_user, level,
        (seen.model, level) IS DISTINCT FROM lag((seen.model, level))
            OVER (PARTITION BY seen.run_id ORDER BY seen.position) AS differs
    FROM stored.effort_sightings(entries) AS seen
    JOIN varying AS setting
        ON setting.run_id = seen.run_id AND setting.is_reply = seen.is_reply
        AND setting.model IS NOT DISTINCT FROM seen.model
        AND setting.reasoning_effort IS NOT DISTINCT FROM seen.reasoning_effort
),

stretches AS (
    SELECT
        run_id, model, level,
        min(position) AS first_position,
        max(position) AS last_position,
        count(DISTINCT message_id) + count(*) - count(message_id) AS replies,
        max(input_tokens) AS most_input,
        arg_min(input_tokens, position) AS first_input,
        arg_max(input_tokens, position) AS last_input,
        arg_min(by_user, position) AS by_user
    FROM (SELECT *, sum(differs::INTEGER) OVER (PARTITION BY run_id ORDER BY position) AS stretch FROM sightings)
    GROUP BY run_id, stretch, model, level
),

-- A real switch carries the conversation along. A side model, which writes a title or vets a command, sees under half
-- of its neighbour's context, or is cheaper and gives a reply or two.
main_stretches AS (
    FROM stretches
    WINDOW run AS (PARTITION BY run_id ORDER BY first_position)
    QUALIFY by_user OR (
        (model <> lag(model) OVER run
            AND (2 * most_input < lag(last_input) OVER run OR (replies < 3 AND level < lag(level) OVER run)))
        OR (model <> lead(model) OVER run
            AND (2 * most_input < lead(first_input) OVER run OR (replies < 3 AND level < lead(level) OVER run)))
    ) IS NOT true
),

changes AS (
    SELECT
        run_id, first_position, level, by_user,
        lag(level) OVER run AS level_before,
        lag(last_position) OVER run AS last_seen_before
    FROM main_stretches
    WINDOW run AS (PARTITION BY run_id ORDER BY first_position)
    QUALIFY level IS DISTINCT FROM level_before
)

-- People choose between turns, so a change across a prompt or a restart is theirs.
SELECT
    change.run_id, first_position AS position, level, level_before,
    CASE
        WHEN by_user OR turn.position > last_seen_before THEN 'user' WHEN level_before IS NOT NULL THEN 'runtime'
    END AS changed_by
FROM changes AS change
ASOF LEFT JOIN (
    SELECT run_id, position FROM query_table(entries) SEMI JOIN changes USING (run_id) WHERE type IN ('user.prompted', 'run.started')
) AS turn ON turn.run_id = change.run_id AND turn.position <= first_position
UNION ALL
SELECT run_id, position, level, NULL, NULL FROM spans WHERE NOT varies;

CREATE VIEW stored.derived_efforts AS FROM stored.derived_efforts('stored.entries');

COMMENT ON VIEW stored.derived_efforts IS 'One row for each event at which a reasoning level or model shows a new effort.';
