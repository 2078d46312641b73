-- Times are milliseconds since 1970. Paths and branches are blobs, since they need not be UTF-8.

CREATE TABLE submissions (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    place        TEXT NOT NULL,
    path         BLOB NOT NULL,
    branch       BLOB,
    head         TEXT NOT NULL,
    subject      TEXT NOT NULL,
    target       BLOB NOT NULL,
    terms        TEXT NOT NULL, -- JSON
    state        TEXT NOT NULL, -- JSON
    warning      TEXT,          -- JSON
    faults       INTEGER NOT NULL DEFAULT 0,
    submitted_at INTEGER NOT NULL,
    decided_at   INTEGER,
    outlived     INTEGER,
    pinned       INTEGER NOT NULL DEFAULT 1,
    last_run     INTEGER
);
CREATE INDEX by_place ON submissions (place);
CREATE INDEX by_path ON submissions (path);
CREATE INDEX by_head ON submissions (head);
CREATE INDEX by_decision ON submissions (decided_at);
CREATE INDEX pinned ON submissions (id) WHERE pinned;

-- Requests of `weir check`; a place has one at a time.
CREATE TABLE rehearsals (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    place   TEXT NOT NULL UNIQUE,
    path    BLOB NOT NULL,
    branch  BLOB,
    head    TEXT NOT NULL,
    subject TEXT NOT NULL,
    target  BLOB NOT NULL,
    verdict TEXT, -- JSON
    at      INTEGER NOT NULL
);

-- One check on one candidate.
CREATE TABLE runs (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    target     BLOB NOT NULL,
    slot       INTEGER NOT NULL,
    candidate  TEXT NOT NULL,
    members    TEXT NOT NULL, -- JSON
    name       TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    ended_at   INTEGER,
    result     TEXT, -- JSON
    log_bytes  INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX running ON runs (id) WHERE ended_at IS NULL;

CREATE TABLE passes (key TEXT PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX passes_by_age ON passes (at);

-- Moves of a branch that have begun and may or may not have happened.
CREATE TABLE journal (
    target BLOB NOT NULL,
    remote TEXT NOT NULL, -- empty for the local branch
    move   TEXT NOT NULL, -- JSON
    PRIMARY KEY (target, remote)
);

CREATE TABLE events (
    seq        INTEGER PRIMARY KEY AUTOINCREMENT,
    at         INTEGER NOT NULL,
    kind       TEXT NOT NULL,
    submission INTEGER,
    message    TEXT NOT NULL
);

CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
