-- The private SQLite database. Migration N takes a store from format N - 1 to format N.

-- One row.
CREATE TABLE progress (
    position INTEGER NOT NULL,  -- how many entries have ever been stored
    unsealed_bytes INTEGER NOT NULL,
    committed REAL  -- Unix seconds of the last commit that stored entries or offsets
);
INSERT INTO progress VALUES (0, 0, NULL);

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

-- Segments with an earlier release's columns, to be made again from their lines. A migration that comes with a change
-- to projection.sql enters all segments here.
CREATE TABLE outdated_segments (name TEXT PRIMARY KEY) WITHOUT ROWID;

-- Segment files that a merge or a removal replaced. Readers of an older snapshot still need them.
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
    received REAL NOT NULL,  -- the latest arrival among its entries
    reused REAL,  -- the same for an earlier life of this name, if there was one
    first_position INTEGER NOT NULL,
    last_position INTEGER NOT NULL,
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

CREATE TABLE rejects (
    id TEXT PRIMARY KEY,
    position INTEGER  -- NULL once it is forgotten
) WITHOUT ROWID;

-- What keeps a run forgotten when its input is read again.
CREATE TABLE forgotten (
    run_id TEXT PRIMARY KEY,
    until REAL NOT NULL,
    on_request INTEGER NOT NULL,  -- else by retention alone
    lives BLOB NOT NULL  -- JSON: the names of the lives that were forgotten on request
) WITHOUT ROWID;

-- Rows that are forgotten, while some file may still hold them.
CREATE TABLE removals (
    number INTEGER PRIMARY KEY,
    removal BLOB NOT NULL,  -- JSON
    rewritten INTEGER NOT NULL DEFAULT 0  -- whether the listed segments have the placeholders
);

CREATE TABLE policies (version TEXT PRIMARY KEY, policy BLOB NOT NULL);

CREATE TABLE offsets (key TEXT PRIMARY KEY, next_offset INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE states (
    run_id TEXT PRIMARY KEY,
    received REAL,  -- Unix seconds at which the run's last event arrived; NULL once it is at rest
    state BLOB NOT NULL
);
CREATE INDEX states_by_arrival ON states (received) WHERE received IS NOT NULL;
