-- Grain: one row for each failure. A reply belongs to its agent's latest failure, so none is counted twice. The
-- failure is charged the replies until the agent got past it, and at least the first, which had to read it.
CREATE VIEW stored.failure_costs AS
WITH failed AS MATERIALIZED (
    SELECT *, hash(run_id, agent_id) AS agent FROM stored.recoveries
),

replies AS (
    SELECT
        hash(run_id, agent_id) AS agent, position, step, cost_usd,
        coalesce(input_tokens + output_tokens, input_tokens, output_tokens) AS tokens
    FROM stored.replies
),

following AS (
    SELECT failure.position, reply.position AS reply, reply.position < past_position AS until_past, tokens, cost_usd
    FROM replies AS reply
    ASOF JOIN (SELECT agent, position, past_position FROM failed) AS failure
        ON reply.agent = failure.agent AND reply.position > failure.position
),

charges AS (
    SELECT
        position,
        if(bool_or(until_past), sum(tokens) FILTER (until_past), arg_min_null(tokens, reply)) AS tokens,
        if(bool_or(until_past), sum(cost_usd) FILTER (until_past), arg_min_null(cost_usd, reply)) AS cost_usd,
        bool_or(following.cost_usd IS NULL) FILTER (until_past) AS partly_priced
    FROM following
    GROUP BY position
),

-- A failure with no reply of its own cost nothing if its agent's usage is recorded as it goes; else it is unknown.
nothing_spent AS (
    SELECT agent, max(tokens) * 0 AS tokens, max(cost_usd) * 0 AS cost_usd FROM replies WHERE step > 0 GROUP BY agent
)

SELECT
    failed.*,
    try_cast(if(charges.position IS NULL, nothing_spent.tokens, charges.tokens) AS BIGINT) AS tokens,
    if(charges.position IS NULL, nothing_spent.cost_usd, charges.cost_usd) AS cost_usd,
    coalesce(partly_priced, if(charges.position IS NULL, nothing_spent.cost_usd, charges.cost_usd) IS NULL) AS unpriced
FROM failed
LEFT JOIN charges USING (position)
LEFT JOIN nothing_spent USING (agent);

COMMENT ON VIEW stored.failure_costs IS 'One row for each failure, with what was spent on it and how it was got past.';
