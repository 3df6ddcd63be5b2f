-- SQLite. What a verification remembers, kept in its own copy of the private database instead of in memory.
CREATE TABLE seen_lives (
    run_id TEXT NOT NULL,
    life TEXT NOT NULL,
    seq INTEGER NOT NULL,  -- with `hash` and `position`, its highest entry
    hash TEXT NOT NULL,
    position INTEGER NOT NULL,
    chain BLOB NOT NULL,
    PRIMARY KEY (run_id, life)
);

-- Entries that were stored before an earlier one of their life.
CREATE TABLE waiting (
    run_id TEXT NOT NULL,
    life TEXT NOT NULL,
    seq INTEGER NOT NULL,
    position INTEGER NOT NULL,
    line BLOB NOT NULL,
    file TEXT NOT NULL,
    breaks INTEGER NOT NULL,  -- whether the store noted that it does not chain
    PRIMARY KEY (run_id, life, seq)
);

CREATE TABLE seen_policies (version TEXT PRIMARY KEY);
