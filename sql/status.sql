-- Grain: one row.
SELECT
    count(*),
    count(*) FILTER (kind = 'reject'),
    count(*) FILTER (kind = 'reject' AND received > now() - INTERVAL 1 DAY),
    arg_max(concat(source, ': ', reject_reason), position) FILTER (kind = 'reject'),
    arg_max(policy_version, position) FILTER (kind = 'event')
FROM stored.entries
