-- The private database of alerts. Migration N takes it from format N - 1 to format N. Times are Unix seconds.

-- One row. The number rises with each change, so that the snapshot is made again.
CREATE TABLE progress (revision INTEGER NOT NULL);
INSERT INTO progress VALUES (0);

-- One row for each time that a group fired.
CREATE TABLE alerts (
    id TEXT PRIMARY KEY,
    rule TEXT NOT NULL,
    group_key TEXT NOT NULL,
    alert TEXT NOT NULL,  -- JSON: what it says
    fired REAL NOT NULL,
    resolved REAL,
    muted TEXT,  -- why nobody has been told
    told REAL,  -- when its last firing notice was queued
    told_newest INTEGER  -- the position of the newest member in that notice
);
CREATE INDEX alerts_by_group ON alerts (group_key, told);
CREATE INDEX alerts_firing ON alerts (rule) WHERE resolved IS NULL;

-- One row for each notice to each output. An output is known by its name alone, since its address is a secret.
CREATE TABLE deliveries (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    alert_id TEXT NOT NULL,
    group_key TEXT NOT NULL,
    output TEXT NOT NULL,
    alert TEXT NOT NULL,  -- JSON: the alert as it was then
    queued REAL NOT NULL,
    status TEXT NOT NULL DEFAULT 'waiting',  -- or delivered, failed
    attempts INTEGER NOT NULL DEFAULT 0,
    due REAL NOT NULL,
    error TEXT
);
CREATE INDEX deliveries_by_alert ON deliveries (alert_id);
CREATE INDEX deliveries_waiting ON deliveries (output, group_key) WHERE status = 'waiting';
