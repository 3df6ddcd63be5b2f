-- Grain: one row for each of the first $files files and each of its $partners likeliest partners: files that at least
-- two runs changed along with it, in a quarter or more of the runs that changed it. A sweeping run says nothing.
WITH changes AS (
    FROM (SELECT DISTINCT run_id, project, path FROM impact_uses WHERE use = 'changed')
    QUALIFY count(*) OVER (PARTITION BY run_id) <= $widest_run
),

repeated AS (
    SELECT *, count(*) OVER (PARTITION BY project, path) AS runs FROM changes QUALIFY runs >= 2
)

SELECT number, other.path, count(*) AS together, round(together / any_value(own.runs), 2) AS share
FROM impact_files
JOIN repeated AS own USING (project, path)
JOIN repeated AS other ON other.run_id = own.run_id AND other.path <> own.path
WHERE number < $files
GROUP BY number, other.path
HAVING together >= 2 AND share >= 0.25
QUALIFY row_number() OVER (PARTITION BY number ORDER BY together DESC, other.path) <= $partners
ORDER BY number, together DESC, other.path
