-- Grain: one row for each group that has spent too much. Replies count and cost what they do in the reports.
-- Often only a run's first event names its project and model, so the replies are read from a day further back.
WITH replies AS (
    SELECT
        run_id, project, runtime, model,
        coalesce(agent_id, 'main') AS agent,
        run_id AS run,
        cost_usd AS usd,
        coalesce(input_tokens, 0)::DOUBLE + coalesce(output_tokens, 0) AS tokens
    FROM stored.replies_received(to_timestamp($since - 86400))
    WHERE position IN (SELECT position FROM in_window WHERE type = 'model.responded')
),

spenders AS (
    SELECT $by run_id, sum($unit) AS spent, count(*) - count($unit) AS unpriced FROM replies GROUP BY ALL
)

SELECT
    $by
    count(*) AS runs,
    arg_max(run_id, spent, 5) AS run_ids,
    round(sum(spent), 6) AS value,
    0 AS newest,
    format($amount || ' spent in {}', value, $window) AS summary,
    [
        format('The limit is ' || $amount || '.', $above::DOUBLE),
        format('Replies without a price, which are left out: {:,}.', nullif(sum(unpriced), 0)::BIGINT)
    ] AS details
FROM spenders
GROUP BY $by ()
HAVING value > $above AND runs >= $runs
