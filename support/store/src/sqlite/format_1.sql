-- One row: a tick that was given, though perhaps no session has it any more.
CREATE TABLE spent (tick INTEGER NOT NULL) STRICT;
INSERT INTO spent VALUES (0);

CREATE TABLE sessions (
    id       TEXT PRIMARY KEY,
    created  INTEGER NOT NULL,
    updated  INTEGER NOT NULL,
    tick     INTEGER NOT NULL,
    position INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX sessions_by_tick ON sessions (tick);

-- It numbers changes and mail, and never goes back, whatever is deleted. As a view, it saves each
-- transaction the writing of a page.
CREATE VIEW clock AS
    SELECT max(tick, ifnull((SELECT max(tick) FROM sessions), 0)) AS tick FROM spent;

-- Apart from `sessions`, whose row every append rewrites: a digest may hold a large diff.
CREATE TABLE digests (
    session TEXT PRIMARY KEY,
    user    TEXT,
    folder  BLOB,
    waiting INTEGER NOT NULL,
    running INTEGER NOT NULL,
    digest  TEXT NOT NULL
) STRICT;
CREATE INDEX digests_by_user ON digests (user);
CREATE INDEX digests_by_folder ON digests (folder);
CREATE INDEX digests_waiting ON digests (waiting) WHERE waiting = 1;
CREATE INDEX digests_running ON digests (running) WHERE running = 1;

CREATE TABLE entries (
    session  TEXT NOT NULL,
    position INTEGER NOT NULL,
    at       INTEGER NOT NULL,
    record   TEXT NOT NULL,
    PRIMARY KEY (session, position)
) STRICT;

CREATE TABLE inbox (
    session TEXT NOT NULL,
    id      INTEGER NOT NULL,
    mail    TEXT NOT NULL,
    PRIMARY KEY (session, id)
) STRICT;

CREATE TABLE inbox_keys (
    session TEXT NOT NULL,
    key     TEXT NOT NULL,
    id      INTEGER NOT NULL,
    PRIMARY KEY (session, key)
) STRICT, WITHOUT ROWID;

-- A row counts only while the lock file that its epoch names is locked.
CREATE TABLE leases (
    session TEXT PRIMARY KEY,
    epoch   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE state (
    scope     TEXT NOT NULL,
    owner     TEXT NOT NULL,
    extension TEXT NOT NULL,
    key       TEXT NOT NULL,
    value     TEXT NOT NULL,
    PRIMARY KEY (scope, owner, extension, key)
) STRICT;
