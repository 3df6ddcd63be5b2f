-- Grain: one row for each signal that a failed run left unanswered.
SELECT run_id, project, step, signal, detail, suggestion, cost_after FROM $under_escalation
