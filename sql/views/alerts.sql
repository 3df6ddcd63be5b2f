-- Grain: one row for each time that a group of an alert rule fired, the latest first.
-- Answers: Which alerts fired, and who was told?
-- Headlines: rule, status, fired, runs, summary, delivered, muted, resolved
-- Time: fired
CREATE VIEW alerts AS
SELECT
    id,
    rule,
    kind,
    severity,
    if(alert.resolved IS NULL, 'firing', 'resolved') AS status,
    labels,
    summary,
    details,
    runs,
    run_ids,
    value,
    to_timestamp(alert.fired) AS fired,
    to_timestamp(alert.resolved) AS resolved,
    muted,
    list_sort(list_distinct([one.output FOR one IN deliveries IF one.status = 'delivered'])) AS delivered,
    deliveries
FROM stored.alerts AS alert
ORDER BY alert.fired DESC, id;

COMMENT ON VIEW alerts IS 'One row for each time that a group of an alert rule fired.';
COMMENT ON COLUMN alerts.id IS 'The id in its notices.';
COMMENT ON COLUMN alerts.rule IS 'The rule''s name in the alerts file.';
COMMENT ON COLUMN alerts.kind IS 'The rule''s `when`.';
COMMENT ON COLUMN alerts.severity IS 'info, warning or critical.';
COMMENT ON COLUMN alerts.status IS 'firing or resolved.';
COMMENT ON COLUMN alerts.labels IS 'What the members of the group share.';
COMMENT ON COLUMN alerts.summary IS 'What happened, in one line.';
COMMENT ON COLUMN alerts.details IS 'Further lines for a person.';
COMMENT ON COLUMN alerts.runs IS 'Runs in the group when it was last seen; NULL for a query of your own.';
COMMENT ON COLUMN alerts.run_ids IS 'Up to five of them.';
COMMENT ON COLUMN alerts.value IS 'What the rule measured: runs, a share, dollars, tokens or rows.';
COMMENT ON COLUMN alerts.fired IS 'When it began.';
COMMENT ON COLUMN alerts.resolved IS 'When it ended.';
COMMENT ON COLUMN alerts.muted IS 'Why nobody was told: silence, cool_down, or unless.';
COMMENT ON COLUMN alerts.delivered IS 'The outputs that took a notice of it.';
COMMENT ON COLUMN alerts.deliveries IS 'Each notice: its output, status (waiting, delivered, failed), attempts and last error.';

-- Notes:
SELECT 'no_run', count(*), 'alerts are left out that may be about the chosen runs, since they do not name all of theirs'
FROM audit.stored.alerts
WHERE id NOT IN (SELECT id FROM stored.alerts) AND (runs IS NULL OR runs > len(run_ids))
    AND stored.in_period(to_timestamp(fired));
