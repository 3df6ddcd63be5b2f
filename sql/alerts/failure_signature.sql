-- Grain: one row for each failure signature that enough runs have met.
SELECT
    signature AS failure,
    $by
    count(DISTINCT run_id) AS runs,
    list_distinct(arg_max(run_id, position, 5)) AS run_ids,
    runs AS value,
    0 AS newest,
    format('{:,} run{} met the same failure: {}', runs, if(runs = 1, '', 's'), arg_min(cause, position)) AS summary,
    [format('Seen {:,} times in {}.', count(*), $window)] AS details
FROM recent
WHERE signature IS NOT NULL
GROUP BY $by failure
HAVING runs >= $runs
