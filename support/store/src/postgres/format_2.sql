-- One row for each attempt at a model call.
CREATE TABLE ledger (
    at          bigint,
    id          text COLLATE "C",
    person      bytea NOT NULL,
    model       bytea NOT NULL,
    session     bytea NOT NULL,
    calls       bigint NOT NULL,
    input       bigint,
    output      bigint,
    cache_read  bigint,
    cache_write bigint,
    uncounted   bigint NOT NULL,
    unpriced    bigint NOT NULL,
    cost        float8,
    -- Its session is gone, and another may have that id.
    deleted     boolean NOT NULL,
    PRIMARY KEY (at, id)
);
CREATE INDEX ON ledger (sha256(person), at);
CREATE INDEX ON ledger (sha256(model), at);
CREATE INDEX ON ledger (session) WHERE NOT deleted;

-- What budgets read: rows for each user's hash, with quarter -1, and for each quarter of an hour.
-- Each sum is split into shards, so that connections seldom wait for each other's commits.
CREATE TABLE ledger_sums (
    quarter bigint,
    person  bytea,
    shard   int,
    calls   bigint NOT NULL,
    tokens  bigint NOT NULL,
    partial bigint NOT NULL,
    cost    float8 NOT NULL,
    PRIMARY KEY (quarter, person, shard)
);

-- Adds those that are new, and says how many they are.
CREATE FUNCTION bill(
    known int, bigint[], text[], bytea[], bytea[], bytea[], bigint[], bigint[], bigint[], bigint[],
    bigint[], bigint[], bigint[], float8[], boolean[]
) RETURNS bigint LANGUAGE sql AS $$
    SELECT enter(known);
    WITH added AS (
        INSERT INTO ledger
        SELECT * FROM unnest($2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)
        ON CONFLICT DO NOTHING RETURNING *
    ), summed AS (
        INSERT INTO ledger_sums AS present
        SELECT quarter, whose, pg_backend_pid() % 16, sum(calls),
            sum(coalesce(input, 0) + coalesce(output, 0) + coalesce(cache_read, 0) + coalesce(cache_write, 0)),
            sum(greatest(uncounted, unpriced)), coalesce(sum(cost), 0)
        FROM added, LATERAL (VALUES (-1, sha256(person)), (at / 900000, '')) AS place (quarter, whose)
        GROUP BY 1, 2 ORDER BY 1, 2
        ON CONFLICT (quarter, person, shard) DO UPDATE SET
            calls = present.calls + excluded.calls, tokens = present.tokens + excluded.tokens,
            partial = present.partial + excluded.partial, cost = present.cost + excluded.cost
    )
    SELECT count(*) FROM added
$$;

CREATE FUNCTION mark_deleted() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE ledger SET deleted = true WHERE session = old.id AND NOT deleted;
    RETURN NULL;
END $$;
CREATE TRIGGER mark_deleted AFTER DELETE ON sessions FOR EACH ROW EXECUTE FUNCTION mark_deleted();

-- The sessions whose journals have yet to be read into the ledger. No node works while there is one.
CREATE TABLE unbilled (session bytea PRIMARY KEY);
INSERT INTO unbilled SELECT id FROM sessions;

-- Beside the tick, so that one index gives a user's or a folder's latest sessions in order.
DROP INDEX digests_sha256_idx, digests_sha256_idx1;
ALTER TABLE sessions ADD last_person bytea, ADD last_folder bytea;
UPDATE sessions SET last_person = sha256(person), last_folder = sha256(folder)
FROM digests WHERE session = id;
CREATE INDEX ON sessions (last_person, tick);
CREATE INDEX ON sessions (last_folder, tick);

CREATE FUNCTION label_session() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE sessions SET last_person = sha256(new.person), last_folder = sha256(new.folder)
    WHERE id = new.session
      AND (last_person, last_folder) IS DISTINCT FROM (sha256(new.person), sha256(new.folder));
    RETURN NULL;
END $$;
CREATE TRIGGER label_session AFTER INSERT ON digests FOR EACH ROW EXECUTE FUNCTION label_session();

-- Which session an approval waits in. It is made from the digests.
CREATE TABLE approvals (
    session bytea REFERENCES sessions ON DELETE CASCADE,
    id      bytea,
    PRIMARY KEY (session, id)
);
CREATE INDEX ON approvals (id);

-- By a pattern, since PostgreSQL's own JSON cannot hold NUL. It may also find an id in a call's
-- arguments, so a reader looks at the digest itself.
CREATE FUNCTION approval_ids(digest text) RETURNS SETOF bytea LANGUAGE sql STABLE AS $$
    SELECT DISTINCT convert_to(found[1], 'UTF8')
    FROM regexp_matches(digest, '[{]"id":"([^"]{1,128})","session":', 'g') AS found
$$;
INSERT INTO approvals SELECT session, approval_ids(digest) FROM digests WHERE waiting;

CREATE FUNCTION index_approvals() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM approvals WHERE session = new.session;
    IF new.waiting THEN
        INSERT INTO approvals SELECT new.session, approval_ids(new.digest);
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER index_approvals AFTER INSERT ON digests FOR EACH ROW EXECUTE FUNCTION index_approvals();

-- Replaces a damaged digest, unless the session has changed since its journal was read.
CREATE FUNCTION mend_digest(
    known int, s bytea, seen_tick bigint,
    new_person bytea, new_folder bytea, new_waiting boolean, new_running boolean, new_digest text
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM enter(known, s);
    IF EXISTS (SELECT FROM sessions WHERE id = s AND tick = seen_tick) THEN
        DELETE FROM digests WHERE session = s;
        INSERT INTO digests VALUES (s, new_person, new_folder, new_waiting, new_running, new_digest);
    END IF;
END $$;

-- A receipt that is not done has the id 1 if the session has changed, and 0 if it has a writer.
CREATE FUNCTION delete_unchanged(known int, req text, s bytea, seen_updated bigint, seen_position bigint)
RETURNS receipts LANGUAGE plpgsql AS $$
DECLARE given receipts;
BEGIN
    PERFORM enter(known, s);
    SELECT * INTO given FROM receipts WHERE request = req;
    IF FOUND THEN RETURN given; END IF;
    IF EXISTS (SELECT FROM sessions WHERE id = s AND updated = seen_updated AND position = seen_position) THEN
        RETURN delete_session(known, req, s);
    END IF;
    RETURN give_receipt(req, false, 1);
END $$;

-- The tick up to which each follower of the journals has had every change.
CREATE TABLE bookmarks (
    reader bytea PRIMARY KEY,
    tick   bigint NOT NULL
);

-- Ticks do not become visible in order. This gives one below which all have, by waiting for the
-- writes that are under way, without holding up any. It gives 0 if one of them stalls.
CREATE FUNCTION settled_tick() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE latest bigint; writers text[];
BEGIN
    latest := nextval('clock');
    writers := ARRAY(
        SELECT virtualtransaction FROM pg_locks
        WHERE locktype = 'advisory' AND objsubid = 2
          AND classid = 1416523630 AND objid = hashtext(current_schema())::oid);
    FOR attempt IN 1..50 LOOP
        IF NOT EXISTS (SELECT FROM pg_locks WHERE virtualtransaction = ANY (writers)) THEN
            RETURN latest;
        END IF;
        PERFORM pg_sleep(0.005);
    END LOOP;
    RETURN 0;
END $$;
