-- Grain: one row for each refused line, file or record, in the order stored.
-- Answers: Which input was refused, and why?
-- Headlines: source, position, reason, excerpt
-- Time: time
-- Streamed: it can be as large as the store.
CREATE VIEW rejects AS
SELECT
    source,
    reject_position AS position,
    reject_reason AS reason,
    reject_excerpt AS excerpt,
    received AS time
FROM stored.entries
WHERE kind = 'reject';

COMMENT ON VIEW rejects IS 'One row for each refused line, file or record, and for each gap found in the audit log.';
COMMENT ON COLUMN rejects.source IS 'The file, request or Kafka record it came from.';
COMMENT ON COLUMN rejects.position IS 'Where in the source; NULL when all of it was refused.';
COMMENT ON COLUMN rejects.reason IS 'What is wrong with it.';
COMMENT ON COLUMN rejects.excerpt IS 'The start of the refused text.';
COMMENT ON COLUMN rejects.time IS 'When it first arrived.';

-- Notes:
SELECT 'no_run', count(*), 'rejects belong to no run, so a project, runtime or model leaves them out'
FROM audit.stored.entries
WHERE kind = 'reject' AND stored.runs_are_chosen();
