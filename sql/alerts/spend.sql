-- Grain: one row for each group that has spent too much. A reply counts once, as in stored.replies.
WITH replies AS (
    SELECT
        run_id,
        arg_min(COLUMNS('^(project|runtime|model|agent|run)$$'), position),
        max(cost_usd) AS usd,
        coalesce(max(input_tokens), 0)::DOUBLE + coalesce(max(output_tokens), 0) AS tokens
    FROM recent
    WHERE type = 'model.responded'
    GROUP BY run_id, message_id, if(message_id IS NULL, position, NULL)
),

spenders AS (
    SELECT $by run_id, sum($unit) AS spent FROM replies GROUP BY ALL
)

SELECT
    $by
    count(*) AS runs,
    arg_max(run_id, spent, 5) AS run_ids,
    round(sum(spent), 6) AS value,
    0 AS newest,
    format($amount || ' spent in {}', value, $window) AS summary,
    [format('The limit is ' || $amount || '.', $above::DOUBLE)] AS details
FROM spenders
GROUP BY $by ()
HAVING value > $above AND runs >= $runs
