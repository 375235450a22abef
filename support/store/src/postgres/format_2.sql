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
