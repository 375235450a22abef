-- One row for each attempt at a model call. `upgrade.rs` fills it from the journals.
CREATE TABLE ledger (
    at          INTEGER NOT NULL,
    id          TEXT NOT NULL,
    user        TEXT NOT NULL,
    model       TEXT NOT NULL,
    session     TEXT NOT NULL,
    calls       INTEGER NOT NULL,
    input       INTEGER,
    output      INTEGER,
    cache_read  INTEGER,
    cache_write INTEGER,
    uncounted   INTEGER NOT NULL,
    unpriced    INTEGER NOT NULL,
    cost        REAL,
    -- Its session is gone, and another may have that id.
    deleted     INTEGER NOT NULL,
    PRIMARY KEY (at, id)
) STRICT, WITHOUT ROWID;
CREATE INDEX ledger_by_user ON ledger (user);
CREATE INDEX ledger_by_model ON ledger (model);
CREATE INDEX ledger_by_session ON ledger (session) WHERE deleted = 0;

-- What budgets read: a row for each user, with quarter -1, and one for each quarter of an hour.
CREATE TABLE ledger_sums (
    quarter INTEGER NOT NULL,
    user    TEXT NOT NULL,
    calls   INTEGER NOT NULL,
    tokens  INTEGER NOT NULL,
    partial INTEGER NOT NULL,
    cost    REAL NOT NULL,
    PRIMARY KEY (quarter, user)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER add_to_sums AFTER INSERT ON ledger BEGIN
    INSERT INTO ledger_sums
    SELECT quarter, whose, new.calls,
        ifnull(new.input, 0) + ifnull(new.output, 0) + ifnull(new.cache_read, 0) + ifnull(new.cache_write, 0),
        max(new.uncounted, new.unpriced), ifnull(new.cost, 0)
    FROM (SELECT -1 AS quarter, new.user AS whose UNION ALL SELECT new.at / 900000, '') WHERE true
    ON CONFLICT DO UPDATE SET calls = calls + excluded.calls, tokens = tokens + excluded.tokens,
        partial = partial + excluded.partial, cost = cost + excluded.cost;
END;

-- Beside the tick, so that one index gives a user's or a folder's latest sessions in order.
DROP INDEX digests_by_user;
DROP INDEX digests_by_folder;
ALTER TABLE sessions ADD COLUMN last_user TEXT;
ALTER TABLE sessions ADD COLUMN last_folder BLOB;
UPDATE sessions SET last_user = user, last_folder = folder FROM digests WHERE session = id;
CREATE INDEX sessions_by_user ON sessions (last_user, tick) WHERE last_user IS NOT NULL;
CREATE INDEX sessions_by_folder ON sessions (last_folder, tick) WHERE last_folder IS NOT NULL;

CREATE TRIGGER label_session AFTER INSERT ON digests BEGIN
    UPDATE sessions SET last_user = new.user, last_folder = new.folder
    WHERE id = new.session AND (last_user IS NOT new.user OR last_folder IS NOT new.folder);
END;

-- Which session an approval waits in. It is made from the digests.
CREATE TABLE approvals (
    session TEXT NOT NULL,
    id      TEXT NOT NULL,
    PRIMARY KEY (session, id)
) STRICT, WITHOUT ROWID;
CREATE INDEX approvals_by_id ON approvals (id);

INSERT OR IGNORE INTO approvals
SELECT session, request.value ->> 'id'
FROM digests, json_each(iif(json_valid(digest), digest, '{}'), '$.approvals') AS request
WHERE waiting = 1 AND request.type = 'object';

CREATE TRIGGER index_approvals AFTER INSERT ON digests BEGIN
    DELETE FROM approvals WHERE session = new.session;
    INSERT INTO approvals
    SELECT new.session, value ->> 'id' FROM json_each(iif(new.waiting, new.digest, '{}'), '$.approvals');
END;

-- The tick up to which each follower of the journals has had every change.
CREATE TABLE bookmarks (
    reader TEXT PRIMARY KEY,
    tick   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
