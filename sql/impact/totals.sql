-- Grain: one row, which counts everything whatever the map leaves out.
SELECT
    count(*) AS files,
    count(*) FILTER (changes > 0) AS changed,
    (SELECT coalesce(histogram(level), MAP {}) FROM impact_escalations) AS levels
FROM impact_files
