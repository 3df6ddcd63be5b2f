-- Grain: one row for each waste episode, with what its run spent from the episode's first decision to its end.
CREATE VIEW stored.spent_after AS
WITH episodes AS MATERIALIZED (FROM stored.episodes),

spending AS (
    SELECT run_id, position, step, 1 AS calls, 0 AS replies, NULL AS tokens, NULL AS cost_usd
    FROM stored.calls
    UNION ALL
    SELECT run_id, position, step, 0, 1, coalesce(input_tokens + output_tokens, input_tokens, output_tokens), cost_usd
    FROM stored.replies
),

-- Summed first for each stretch between two episodes, so that the running sum is over episodes and not over events.
stretches AS (
    SELECT
        spending.run_id,
        episode.position,
        sum(calls) AS calls,
        sum(replies) AS replies,
        sum(tokens) AS tokens,
        sum(cost_usd) AS cost_usd,
        sum(replies) - count(cost_usd) AS unpriced,
        max(tokens) FILTER (spending.step > 0) * 0 AS no_tokens,
        max(cost_usd) FILTER (spending.step > 0) * 0 AS no_cost
    FROM (FROM spending SEMI JOIN episodes USING (run_id)) AS spending
    ASOF LEFT JOIN (SELECT run_id, position FROM episodes) AS episode
        ON spending.run_id = episode.run_id AND spending.position > episode.position
    GROUP BY spending.run_id, episode.position
),

-- With no reply after the episode, the amount is zero in a run that records it as it goes, and unknown in any other.
-- Usage that is stated only before the first finished call may be a total, which does not say when it was spent.
nothing_spent AS (
    SELECT run_id, max(no_tokens) AS tokens, max(no_cost) AS cost_usd FROM stretches GROUP BY run_id
)

SELECT
    episodes.*,
    coalesce(sum(calls) OVER to_the_end, 0)::BIGINT AS calls_after,
    try_cast(if(sum(replies) OVER to_the_end > 0, sum(later.tokens) OVER to_the_end, nothing_spent.tokens) AS BIGINT)
        AS tokens_after,
    if(sum(replies) OVER to_the_end > 0, sum(later.cost_usd) OVER to_the_end, nothing_spent.cost_usd) AS cost_after,
    coalesce(sum(unpriced) OVER to_the_end, 0)::BIGINT AS unpriced_replies
FROM episodes
LEFT JOIN stretches AS later ON later.position = episodes.position
LEFT JOIN nothing_spent ON nothing_spent.run_id = episodes.run_id
WINDOW to_the_end AS (PARTITION BY episodes.run_id ORDER BY episodes.position DESC ROWS UNBOUNDED PRECEDING);

COMMENT ON VIEW stored.spent_after IS 'One row for each waste episode, with what its run spent after it.';
