-- The private SQLite database. Migration N takes a store from format N - 1 to format N.

-- One row.
CREATE TABLE progress (
    position INTEGER NOT NULL,  -- how many entries have ever been stored
    unsealed_bytes INTEGER NOT NULL
);
INSERT INTO progress VALUES (0, 0);

-- Entries that are in no segment yet. A row holds consecutive lines, each ended by a line feed.
CREATE TABLE journal (
    first_position INTEGER PRIMARY KEY,
    lines BLOB NOT NULL
);

CREATE TABLE segments (
    name TEXT PRIMARY KEY,
    first_position INTEGER NOT NULL,
    merged INTEGER NOT NULL  -- whether it was made from smaller segments
) WITHOUT ROWID;

-- Segment files that a merge replaced. Readers of an older snapshot still need them.
CREATE TABLE replaced_segments (
    name TEXT PRIMARY KEY,
    unlisted REAL  -- Unix seconds at which a snapshot without it was first published
) WITHOUT ROWID;

-- The head of each life's hash chain.
CREATE TABLE lives (
    run_id TEXT NOT NULL,
    life TEXT NOT NULL,
    seq INTEGER NOT NULL,
    hash TEXT NOT NULL,
    PRIMARY KEY (run_id, life)
) WITHOUT ROWID;

-- Entries below a life's head that have not arrived.
CREATE TABLE gaps (
    run_id TEXT NOT NULL,
    life TEXT NOT NULL,
    first_seq INTEGER NOT NULL,
    last_seq INTEGER NOT NULL,
    PRIMARY KEY (run_id, life, first_seq)
) WITHOUT ROWID;

CREATE TABLE rejects (id TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE policies (version TEXT PRIMARY KEY, policy BLOB NOT NULL);

CREATE TABLE offsets (key TEXT PRIMARY KEY, next_offset INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE states (
    run_id TEXT PRIMARY KEY,
    received REAL NOT NULL,  -- Unix seconds at which the run's last event arrived
    state BLOB NOT NULL
);
