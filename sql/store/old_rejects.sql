-- Grain: one row for each reject that arrived before $before. The store's own notes hold no telemetry, and stay.
SELECT line ->> 'id'
FROM stored.entries
WHERE kind = 'reject' AND received < to_timestamp($before::DOUBLE) AND source <> 'audit log'
ORDER BY position;
