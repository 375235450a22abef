-- Every write is one call of a function below, so no transaction waits for its client, and every
-- call may be repeated. Names and state are `bytea`, since `text` cannot hold NUL. JSON is `text`,
-- since `jsonb` would reorder it. What may be too long for an index is indexed by its hash.

-- Numbers changes, mail and leases.
CREATE SEQUENCE clock;

CREATE TABLE sessions (
    id        bytea PRIMARY KEY,
    created   bigint NOT NULL,
    updated   bigint NOT NULL,
    tick      bigint NOT NULL,
    position  bigint NOT NULL DEFAULT 0,
    last_mail bigint NOT NULL DEFAULT 0
);
CREATE INDEX ON sessions (tick);

CREATE TABLE digests (
    session bytea PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    person  bytea,
    folder  bytea,
    waiting boolean NOT NULL,
    running boolean NOT NULL,
    digest  text NOT NULL
);
CREATE INDEX ON digests (sha256(person));
CREATE INDEX ON digests (sha256(folder));
CREATE INDEX ON digests (waiting) WHERE waiting;
CREATE INDEX ON digests (running) WHERE running;

CREATE TABLE entries (
    session  bytea REFERENCES sessions ON DELETE CASCADE,
    position bigint,
    at       bigint NOT NULL,
    record   text NOT NULL,
    PRIMARY KEY (session, position)
);

CREATE TABLE inbox (
    session bytea REFERENCES sessions ON DELETE CASCADE,
    id      bigint,
    mail    text NOT NULL,
    PRIMARY KEY (session, id)
);

CREATE TABLE inbox_keys (
    session bytea REFERENCES sessions ON DELETE CASCADE,
    hash    bytea,
    key     bytea NOT NULL,
    id      bigint NOT NULL,
    PRIMARY KEY (session, hash)
);

CREATE TABLE state (
    place     bytea PRIMARY KEY,
    scope     text NOT NULL,
    owner     bytea NOT NULL,
    extension bytea NOT NULL,
    key       bytea NOT NULL,
    value     bytea NOT NULL
);
CREATE INDEX ON state (sha256(owner), sha256(extension));

-- `epoch` is the fencing token. The last three columns answer an append that is repeated.
CREATE TABLE leases (
    session bytea PRIMARY KEY,
    request text NOT NULL UNIQUE,
    epoch   bigint NOT NULL,
    term    interval NOT NULL,
    renewed timestamptz NOT NULL,
    batch   bigint NOT NULL DEFAULT 0,
    written boolean NOT NULL DEFAULT false,
    newest  bigint NOT NULL DEFAULT 0
);

-- The answers to other writes, for a client that did not get its own.
CREATE TABLE receipts (
    request text PRIMARY KEY,
    done    boolean NOT NULL,
    id      bigint NOT NULL,
    at      timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON receipts (at);

-- Any user of the database may listen to any channel, so the one that carries text has a secret name.
CREATE TABLE bus (channel text PRIMARY KEY);
INSERT INTO bus VALUES (gen_random_uuid());

-- Keeps migrations out until the transaction ends, and refuses a client of another format.
CREATE FUNCTION enter(known int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE present int;
BEGIN
    PERFORM pg_advisory_xact_lock_shared(1416523630, hashtext(current_schema()));
    SELECT version INTO present FROM tenon_format;
    IF present <> known THEN
        RAISE SQLSTATE 'TN001' USING MESSAGE = present;
    END IF;
END $$;

-- Also waits for other writes to `name`, so that their numbers become visible in order.
CREATE FUNCTION enter(known int, name bytea) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM enter(known);
    PERFORM pg_advisory_xact_lock(1416523631, hashtext(current_schema() || encode(name, 'hex')));
END $$;

CREATE FUNCTION give_receipt(text, boolean, bigint) RETURNS receipts LANGUAGE plpgsql AS $$
DECLARE given receipts;
BEGIN
    IF random() < 0.01 THEN
        DELETE FROM receipts WHERE request IN (
            SELECT request FROM receipts WHERE at < now() - interval '1 day'
            LIMIT 1000 FOR UPDATE SKIP LOCKED);
    END IF;
    INSERT INTO receipts VALUES ($1, $2, $3) RETURNING * INTO given;
    RETURN given;
END $$;

CREATE FUNCTION announce(kind text, s bytea) RETURNS void LANGUAGE sql AS $$
    SELECT pg_notify(current_schema(), kind || encode(substr(s, 1, 1000), 'hex'))
$$;

-- Nobody could renew while the server was down, so a restart gives every holder a whole term.
CREATE FUNCTION is_live(leases) RETURNS boolean LANGUAGE sql AS $$
    SELECT greatest($1.renewed, pg_postmaster_start_time()) + $1.term > clock_timestamp()
$$;

-- Removes a lease that has run out, and says whether the session is free.
CREATE FUNCTION make_free(s bytea) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM leases WHERE session = s AND NOT is_live(leases);
    RETURN NOT EXISTS (SELECT FROM leases WHERE session = s);
END $$;

CREATE FUNCTION touch(s bytea, new_entries int) RETURNS sessions LANGUAGE sql AS $$
    INSERT INTO sessions AS present
    SELECT s, ms, ms, nextval('clock'), new_entries
    FROM floor(extract(epoch FROM clock_timestamp()) * 1000) AS ms
    ON CONFLICT (id) DO UPDATE SET updated = excluded.updated, tick = excluded.tick,
        position = present.position + new_entries
    RETURNING *
$$;

-- Gives the epoch, or null if there is another writer.
CREATE FUNCTION take_lease(known int, req text, s bytea, seconds float8)
RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    PERFORM enter(known, s);
    IF make_free(s) THEN
        INSERT INTO leases
        VALUES (s, req, nextval('clock'), make_interval(secs => seconds), clock_timestamp());
    END IF;
    RETURN (SELECT epoch FROM leases WHERE session = s AND request = req);
END $$;

-- A row that is locked is being renewed by an append, or taken away.
CREATE FUNCTION keep_leases(known int, held text[], dropped text[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM enter(known);
    -- If a crash undoes this, the leases merely last one more term.
    PERFORM set_config('synchronous_commit', 'off', true);
    DELETE FROM leases WHERE request = ANY (dropped);
    UPDATE leases SET renewed = clock_timestamp() WHERE session IN (
        SELECT session FROM leases WHERE request = ANY (held) FOR UPDATE SKIP LOCKED);
END $$;

CREATE FUNCTION revoke_lease(known int, req text, s bytea) RETURNS receipts LANGUAGE plpgsql AS $$
DECLARE given receipts;
BEGIN
    PERFORM enter(known, s);
    SELECT * INTO given FROM receipts WHERE request = req;
    IF FOUND THEN RETURN given; END IF;
    DELETE FROM leases WHERE session = s;
    RETURN give_receipt(req, true, 0);
END $$;

-- Gives nulls to a writer that is fenced. It gives the newest mail's id and not the mail: a long
-- answer to a client that is not reading would keep the transaction open.
CREATE FUNCTION append(
    known int, s bytea, token bigint, number bigint, first_position bigint, times bigint[],
    records text[], consumed bigint[], seen bigint, only_if_no_mail boolean,
    new_person bytea, new_folder bytea, new_waiting boolean, new_running boolean, new_digest text
) RETURNS leases LANGUAGE plpgsql AS $$
DECLARE held leases; last_position bigint;
BEGIN
    PERFORM enter(known, s);
    SELECT * INTO held FROM leases WHERE session = s AND epoch = token FOR UPDATE;
    IF NOT FOUND THEN RETURN held; END IF;
    IF number > held.batch THEN
        held.batch := number;
        held.newest := (SELECT coalesce(max(id), 0) FROM inbox WHERE session = s);
        held.written := NOT (only_if_no_mail AND held.newest > seen);
        IF held.written THEN
            SELECT t.position - cardinality(records) INTO last_position
            FROM touch(s, cardinality(records)) AS t;
            IF first_position <> last_position + 1 THEN
                RAISE 'the session goes on with entry %, but was given entry %',
                    last_position + 1, first_position;
            END IF;
            INSERT INTO entries SELECT s, last_position + n, at, record
            FROM unnest(times, records) WITH ORDINALITY AS given (at, record, n);
            DELETE FROM inbox WHERE session = s AND id = ANY (consumed);
            IF new_digest IS NOT NULL THEN
                DELETE FROM digests WHERE session = s;
                INSERT INTO digests VALUES (s, new_person, new_folder, new_waiting, new_running, new_digest);
            END IF;
            PERFORM announce('j', s);
        END IF;
    END IF;
    UPDATE leases SET renewed = clock_timestamp(), batch = held.batch, written = held.written,
        newest = held.newest
    WHERE session = s;
    RETURN held;
END $$;

CREATE FUNCTION push(known int, req text, s bytea, new_mail text, new_key bytea)
RETURNS receipts LANGUAGE plpgsql AS $$
DECLARE given receipts; number bigint;
BEGIN
    PERFORM enter(known, s);
    SELECT * INTO given FROM receipts WHERE request = req;
    IF FOUND THEN RETURN given; END IF;
    SELECT id INTO number FROM inbox_keys WHERE session = s AND hash = sha256(new_key);
    IF FOUND THEN RETURN give_receipt(req, false, number); END IF;
    -- A session that was copied here may have ids beyond the clock.
    SELECT greatest(tick, last_mail + 1) INTO number FROM touch(s, 0);
    UPDATE sessions SET last_mail = number WHERE id = s;
    INSERT INTO inbox VALUES (s, number, new_mail);
    IF new_key IS NOT NULL THEN
        INSERT INTO inbox_keys VALUES (s, sha256(new_key), new_key, number);
    END IF;
    PERFORM announce('m', s);
    RETURN give_receipt(req, true, number);
END $$;

CREATE FUNCTION delete_session(known int, req text, s bytea)
RETURNS receipts LANGUAGE plpgsql AS $$
DECLARE given receipts;
BEGIN
    PERFORM enter(known, s);
    SELECT * INTO given FROM receipts WHERE request = req;
    IF FOUND THEN RETURN given; END IF;
    IF NOT make_free(s) THEN RETURN give_receipt(req, false, 0); END IF;
    DELETE FROM sessions WHERE id = s;
    DELETE FROM state WHERE scope = 'session' AND sha256(owner) = sha256(s);
    RETURN give_receipt(req, true, 0);
END $$;

CREATE FUNCTION place_of(text, bytea, bytea, bytea) RETURNS bytea LANGUAGE sql STABLE AS $$
    SELECT sha256(sha256($2) || sha256($3) || sha256($4) || convert_to($1, 'UTF8'))
$$;

CREATE FUNCTION swap_state(
    known int, req text, its_scope text, its_owner bytea, its_extension bytea, its_key bytea,
    old_value bytea, new_value bytea
) RETURNS receipts LANGUAGE plpgsql AS $$
DECLARE given receipts; here bytea := place_of(its_scope, its_owner, its_extension, its_key);
BEGIN
    -- A session's state takes turns with the session's deletion.
    PERFORM enter(known, CASE its_scope WHEN 'session' THEN its_owner ELSE here END);
    SELECT * INTO given FROM receipts WHERE request = req;
    IF FOUND THEN RETURN given; END IF;
    IF (SELECT value FROM state WHERE place = here) IS DISTINCT FROM old_value THEN
        RETURN give_receipt(req, false, 0);
    ELSIF new_value IS NULL THEN
        DELETE FROM state WHERE place = here;
    ELSE
        INSERT INTO state VALUES (here, its_scope, its_owner, its_extension, its_key, new_value)
        ON CONFLICT (place) DO UPDATE SET value = new_value;
    END IF;
    RETURN give_receipt(req, true, 0);
END $$;

-- Adds a whole session, unless its id is in use.
CREATE FUNCTION import_session(
    known int, req text, s bytea, created_at bigint, updated_at bigint, times bigint[],
    records text[], mail_ids bigint[], mails text[], keys bytea[], key_ids bigint[],
    new_person bytea, new_folder bytea, new_waiting boolean, new_running boolean, new_digest text
) RETURNS receipts LANGUAGE plpgsql AS $$
DECLARE given receipts;
BEGIN
    PERFORM enter(known, s);
    SELECT * INTO given FROM receipts WHERE request = req;
    IF FOUND THEN RETURN given; END IF;
    IF EXISTS (SELECT FROM sessions WHERE id = s) OR NOT make_free(s) THEN
        RETURN give_receipt(req, false, 0);
    END IF;
    INSERT INTO sessions VALUES (s, created_at, updated_at, nextval('clock'), cardinality(records),
        (SELECT coalesce(max(n), 0) FROM unnest(mail_ids || key_ids) AS n));
    INSERT INTO entries SELECT s, n, at, record
    FROM unnest(times, records) WITH ORDINALITY AS e (at, record, n);
    INSERT INTO inbox SELECT s, * FROM unnest(mail_ids, mails);
    INSERT INTO inbox_keys SELECT s, sha256(k), k, n FROM unnest(keys, key_ids) AS used (k, n);
    IF new_digest IS NOT NULL THEN
        INSERT INTO digests VALUES (s, new_person, new_folder, new_waiting, new_running, new_digest);
    END IF;
    PERFORM announce('j', s), announce('m', s);
    RETURN give_receipt(req, true, 0);
END $$;
