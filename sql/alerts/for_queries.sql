-- What a user's query may read besides the published views.
CREATE OR REPLACE TEMP VIEW recent_events AS
FROM events WHERE position >= (SELECT min(position) FROM in_window) AND position IN (SELECT position FROM in_window);

CREATE OR REPLACE TEMP VIEW recent_decisions AS
FROM decisions WHERE position >= (SELECT min(position) FROM in_window) AND position IN (SELECT position FROM in_window);
