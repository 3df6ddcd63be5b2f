-- SQLite. Grain: one line of JSON for each alert, for the snapshot.
SELECT json_set(alert, '$$.muted', muted, '$$.deliveries', json((
    SELECT json_group_array(json_object('output', output, 'status', status, 'attempts', attempts, 'error', error))
    FROM deliveries
    WHERE alert_id = alerts.id
)))
FROM alerts
