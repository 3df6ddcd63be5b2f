-- Grain: one row for each of the five dearest projects and models, and one for the rest of each.
WITH sums AS (
    SELECT 'project' AS dimension, project AS name, sum(cost_usd) AS cost_usd FROM $spend GROUP BY ALL
    UNION ALL
    SELECT 'model', model, sum(cost_usd) FROM $spend GROUP BY ALL
),

ranked AS (
    SELECT *, least(row_number() OVER (PARTITION BY dimension ORDER BY cost_usd DESC NULLS LAST, name), 6) AS rank
    FROM sums
)

SELECT dimension, if(count(*) > 1, count(*) || ' others', min(name)) AS name, sum(cost_usd) AS cost_usd
FROM ranked
GROUP BY dimension, rank
ORDER BY dimension, rank
