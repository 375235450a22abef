SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA tenon;
CREATE FUNCTION tenon.announce(kind text, s bytea) RETURNS void
    LANGUAGE sql
    AS $$
    SELECT pg_notify(current_schema(), kind || encode(substr(s, 1, 1000), 'hex'))
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE tenon.leases (
    session bytea NOT NULL,
    request text NOT NULL,
    epoch bigint NOT NULL,
    term interval NOT NULL,
    renewed timestamp with time zone NOT NULL,
    batch bigint DEFAULT 0 NOT NULL,
    written boolean DEFAULT false NOT NULL,
    newest bigint DEFAULT 0 NOT NULL
);
CREATE FUNCTION tenon.append(known integer, s bytea, token bigint, number bigint, first_position bigint, times bigint[], records text[], consumed bigint[], seen bigint, only_if_no_mail boolean, new_person bytea, new_folder bytea, new_waiting boolean, new_running boolean, new_digest text) RETURNS tenon.leases
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION tenon.approval_ids(digest text) RETURNS SETOF bytea
    LANGUAGE sql STABLE
    AS $$
    SELECT DISTINCT convert_to(found[1], 'UTF8')
    FROM regexp_matches(digest, '[{]"id":"([^"]{1,128})","session":', 'g') AS found
$$;
CREATE FUNCTION tenon.bill(known integer, bigint[], text[], bytea[], bytea[], bytea[], bigint[], bigint[], bigint[], bigint[], bigint[], bigint[], bigint[], double precision[], boolean[]) RETURNS bigint
    LANGUAGE sql
    AS $_$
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
$_$;
CREATE TABLE tenon.receipts (
    request text NOT NULL,
    done boolean NOT NULL,
    id bigint NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE FUNCTION tenon.delete_session(known integer, req text, s bytea) RETURNS tenon.receipts
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION tenon.delete_unchanged(known integer, req text, s bytea, seen_updated bigint, seen_position bigint) RETURNS tenon.receipts
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION tenon.enter(known integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE present int;
BEGIN
    PERFORM pg_advisory_xact_lock_shared(1416523630, hashtext(current_schema()));
    SELECT version INTO present FROM tenon_format;
    IF present <> known THEN
        RAISE SQLSTATE 'TN001' USING MESSAGE = present;
    END IF;
END $$;
CREATE FUNCTION tenon.enter(known integer, name bytea) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM enter(known);
    PERFORM pg_advisory_xact_lock(1416523631, hashtext(current_schema() || encode(name, 'hex')));
END $$;
CREATE FUNCTION tenon.give_receipt(text, boolean, bigint) RETURNS tenon.receipts
    LANGUAGE plpgsql
    AS $_$
DECLARE given receipts;
BEGIN
    IF random() < 0.01 THEN
        DELETE FROM receipts WHERE request IN (
            SELECT request FROM receipts WHERE at < now() - interval '1 day'
            LIMIT 1000 FOR UPDATE SKIP LOCKED);
    END IF;
    INSERT INTO receipts VALUES ($1, $2, $3) RETURNING * INTO given;
    RETURN given;
END $_$;
CREATE FUNCTION tenon.import_session(known integer, req text, s bytea, created_at bigint, updated_at bigint, times bigint[], records text[], mail_ids bigint[], mails text[], keys bytea[], key_ids bigint[], new_person bytea, new_folder bytea, new_waiting boolean, new_running boolean, new_digest text) RETURNS tenon.receipts
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION tenon.index_approvals() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM approvals WHERE session = new.session;
    IF new.waiting THEN
        INSERT INTO approvals SELECT new.session, approval_ids(new.digest);
    END IF;
    RETURN NULL;
END $$;
CREATE FUNCTION tenon.is_live(tenon.leases) RETURNS boolean
    LANGUAGE sql
    AS $_$
    SELECT greatest($1.renewed, pg_postmaster_start_time()) + $1.term > clock_timestamp()
$_$;
CREATE FUNCTION tenon.keep_leases(known integer, held text[], dropped text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM enter(known);
    -- If a crash undoes this, the leases merely last one more term.
    PERFORM set_config('synchronous_commit', 'off', true);
    DELETE FROM leases WHERE request = ANY (dropped);
    UPDATE leases SET renewed = clock_timestamp() WHERE session IN (
        SELECT session FROM leases WHERE request = ANY (held) FOR UPDATE SKIP LOCKED);
END $$;
CREATE FUNCTION tenon.label_session() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE sessions SET last_person = sha256(new.person), last_folder = sha256(new.folder)
    WHERE id = new.session
      AND (last_person, last_folder) IS DISTINCT FROM (sha256(new.person), sha256(new.folder));
    RETURN NULL;
END $$;
CREATE FUNCTION tenon.make_free(s bytea) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM leases WHERE session = s AND NOT is_live(leases);
    RETURN NOT EXISTS (SELECT FROM leases WHERE session = s);
END $$;
CREATE FUNCTION tenon.mark_deleted() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE ledger SET deleted = true WHERE session = old.id AND NOT deleted;
    RETURN NULL;
END $$;
CREATE FUNCTION tenon.mend_digest(known integer, s bytea, seen_tick bigint, new_person bytea, new_folder bytea, new_waiting boolean, new_running boolean, new_digest text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM enter(known, s);
    IF EXISTS (SELECT FROM sessions WHERE id = s AND tick = seen_tick) THEN
        DELETE FROM digests WHERE session = s;
        INSERT INTO digests VALUES (s, new_person, new_folder, new_waiting, new_running, new_digest);
    END IF;
END $$;
CREATE FUNCTION tenon.place_of(text, bytea, bytea, bytea) RETURNS bytea
    LANGUAGE sql STABLE
    AS $_$
    SELECT sha256(sha256($2) || sha256($3) || sha256($4) || convert_to($1, 'UTF8'))
$_$;
CREATE FUNCTION tenon.push(known integer, req text, s bytea, new_mail text, new_key bytea) RETURNS tenon.receipts
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION tenon.revoke_lease(known integer, req text, s bytea) RETURNS tenon.receipts
    LANGUAGE plpgsql
    AS $$
DECLARE given receipts;
BEGIN
    PERFORM enter(known, s);
    SELECT * INTO given FROM receipts WHERE request = req;
    IF FOUND THEN RETURN given; END IF;
    DELETE FROM leases WHERE session = s;
    RETURN give_receipt(req, true, 0);
END $$;
CREATE FUNCTION tenon.settled_tick() RETURNS bigint
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION tenon.swap_state(known integer, req text, its_scope text, its_owner bytea, its_extension bytea, its_key bytea, old_value bytea, new_value bytea) RETURNS tenon.receipts
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION tenon.take_lease(known integer, req text, s bytea, seconds double precision) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM enter(known, s);
    IF make_free(s) THEN
        INSERT INTO leases
        VALUES (s, req, nextval('clock'), make_interval(secs => seconds), clock_timestamp());
    END IF;
    RETURN (SELECT epoch FROM leases WHERE session = s AND request = req);
END $$;
CREATE TABLE tenon.sessions (
    id bytea NOT NULL,
    created bigint NOT NULL,
    updated bigint NOT NULL,
    tick bigint NOT NULL,
    "position" bigint DEFAULT 0 NOT NULL,
    last_mail bigint DEFAULT 0 NOT NULL,
    last_person bytea,
    last_folder bytea
);
CREATE FUNCTION tenon.touch(s bytea, new_entries integer) RETURNS tenon.sessions
    LANGUAGE sql
    AS $$
    INSERT INTO sessions AS present
    SELECT s, ms, ms, nextval('clock'), new_entries
    FROM floor(extract(epoch FROM clock_timestamp()) * 1000) AS ms
    ON CONFLICT (id) DO UPDATE SET updated = excluded.updated, tick = excluded.tick,
        position = present.position + new_entries
    RETURNING *
$$;
CREATE TABLE tenon.approvals (
    session bytea NOT NULL,
    id bytea NOT NULL
);
CREATE TABLE tenon.bookmarks (
    reader bytea NOT NULL,
    tick bigint NOT NULL
);
CREATE TABLE tenon.bus (
    channel text NOT NULL
);
CREATE SEQUENCE tenon.clock
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE tenon.digests (
    session bytea NOT NULL,
    person bytea,
    folder bytea,
    waiting boolean NOT NULL,
    running boolean NOT NULL,
    digest text NOT NULL
);
CREATE TABLE tenon.entries (
    session bytea NOT NULL,
    "position" bigint NOT NULL,
    at bigint NOT NULL,
    record text NOT NULL
);
CREATE TABLE tenon.inbox (
    session bytea NOT NULL,
    id bigint NOT NULL,
    mail text NOT NULL
);
CREATE TABLE tenon.inbox_keys (
    session bytea NOT NULL,
    hash bytea NOT NULL,
    key bytea NOT NULL,
    id bigint NOT NULL
);
CREATE TABLE tenon.ledger (
    at bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    person bytea NOT NULL,
    model bytea NOT NULL,
    session bytea NOT NULL,
    calls bigint NOT NULL,
    input bigint,
    output bigint,
    cache_read bigint,
    cache_write bigint,
    uncounted bigint NOT NULL,
    unpriced bigint NOT NULL,
    cost double precision,
    deleted boolean NOT NULL
);
CREATE TABLE tenon.ledger_sums (
    quarter bigint NOT NULL,
    person bytea NOT NULL,
    shard integer NOT NULL,
    calls bigint NOT NULL,
    tokens bigint NOT NULL,
    partial bigint NOT NULL,
    cost double precision NOT NULL
);
CREATE TABLE tenon.state (
    place bytea NOT NULL,
    scope text NOT NULL,
    owner bytea NOT NULL,
    extension bytea NOT NULL,
    key bytea NOT NULL,
    value bytea NOT NULL
);
CREATE TABLE tenon.tenon_format (
    version integer NOT NULL
);
CREATE TABLE tenon.unbilled (
    session bytea NOT NULL
);
INSERT INTO tenon.approvals VALUES ('\x77616974696e67', '\x61705f386433303262363733623237');
INSERT INTO tenon.bus VALUES ('615c2140-119b-4b0b-b99c-d7190d33cd94');
INSERT INTO tenon.digests VALUES ('\xe4bc9ae8af9d', '\x6c6f63616c', '\x2f', false, false, '{"title":"Remember that I live in 杭州.","run":"run_03cbdb22b603","agent":"tenon","user":"local","model":"main","folder":"/","outcome":"done","approvals":[]}');
INSERT INTO tenon.digests VALUES ('\x77616974696e67', '\x6c6f63616c', '\x2f', true, false, '{"title":"Go.","run":"run_c0c7362881ed","agent":"tenon","user":"local","model":"main","folder":"/","outcome":"waiting","approvals":[{"id":"ap_8d302b673b27","session":"waiting","call":"call_6e4ffb86f36b","name":"bash","args":{"command":"echo later"},"effects":{"reads":[],"writes":[],"hosts":[],"open_network":true,"preview":"echo later"},"asks":[{"by":"permissions","reason":"`echo later` matches the ask rule `bash(echo later)`","human_only":false}],"time":1798886037484}]}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 1, 1798886037197, '{"type":"run_start","id":"run_03cbdb22b603","agent":"tenon","origin":{"projects":{}},"model":"main","options":{"user":"local","roles":["admin"],"channel":"cli","folder":"/","metadata":{}},"guards":["guard","permissions","provenance","redact","sandbox","server","skills","undo"]}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 2, 1798886037198, '{"type":"message","message":{"role":"user","parts":[{"type":"text","text":"Remember that I live in 杭州."}],"author":"local"}}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 3, 1798886037200, '{"type":"custom","extension":"memory","kind":"shown","data":{"format":1,"user":"local","at":1798886037199,"text":null,"has_more":false,"summary":"there is no memory yet in /tmp/.tmptKAf5F/home/memory/local"}}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 4, 1798886037200, '{"type":"custom","extension":"memory","kind":"context","data":{"run":"run_03cbdb22b603","had_tools":false,"result":{"instructions":null,"messages":[],"replace_messages":false}}}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 5, 1798886037201, '{"type":"custom","extension":"workspace","kind":"instructions","data":"How to work:\n- Read code before you change it, and follow its conventions. Do the whole task, and change nothing else.\n- Verify your work: run the tests or the build, and say what you could not check. Never weaken a test to pass it.\n- Put independent calls in one message. Cite code as path:line.\n- Commit, push or discard work only when asked.\n\nSystem: linux (Debian GNU/Linux 12 (bookworm)), x86_64\nSandbox: commands write only the working folder; they read toolchains, and no credentials. They reach only allowed hosts: name others in `hosts`. Keep `unconfined` for what needs it, such as git push.\nWorking folder: /\nDate: 2027-01-02"}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 6, 1798886037201, '{"type":"hook","extension":"workspace","point":"context","keys":["instructions"],"tokens":159,"micros":842}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 7, 1798886037204, '{"type":"custom","extension":"skills","kind":"context","data":{"run":"run_03cbdb22b603","had_tools":false,"result":{"instructions":"Skills are instructions for particular tasks. When a task fits one of these, call load_skill with its name before you begin, and follow what it says.\n<skills>\n- write-extension: Write and test a Tenon extension: a guard, tool or command for this agent.\n</skills>","messages":[],"replace_messages":false}}}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 8, 1798886037204, '{"type":"hook","extension":"skills","point":"context","keys":["instructions"],"tokens":66,"micros":504}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 9, 1798886037205, '{"type":"final_value","point":"context","value":{"instructions":["How to work:\n- Read code before you change it, and follow its conventions. Do the whole task, and change nothing else.\n- Verify your work: run the tests or the build, and say what you could not check. Never weaken a test to pass it.\n- Put independent calls in one message. Cite code as path:line.\n- Commit, push or discard work only when asked.\n\nSystem: linux (Debian GNU/Linux 12 (bookworm)), x86_64\nSandbox: commands write only the working folder; they read toolchains, and no credentials. They reach only allowed hosts: name others in `hosts`. Keep `unconfined` for what needs it, such as git push.\nWorking folder: /\nDate: 2027-01-02","Skills are instructions for particular tasks. When a task fits one of these, call load_skill with its name before you begin, and follow what it says.\n<skills>\n- write-extension: Write and test a Tenon extension: a guard, tool or command for this agent.\n</skills>"]}}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 10, 1798886037215, '{"type":"usage","model":"main","provider":"127.0.0.1","name":"mock","purpose":"step","user":"local","usage":{"input":100,"output":10,"cache_read":null,"cache_write":null},"price":{"input":3.0,"output":15.0,"cache_read":null,"cache_write":null},"millis":9}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 11, 1798886037215, '{"type":"step","message":{"role":"assistant","parts":[{"type":"thinking","text":"Let me see.","signature":{"provider":"127.0.0.1:33667/mock","data":{"field":"reasoning_content"}}},{"type":"text","text":"On it."},{"type":"call","id":"call_2b8006b603eb","name":"bash","args":{"command":"echo hi"},"provider_id":"call_1_1"},{"type":"call","id":"call_305bbace0096","name":"bash","args":{"command":"echo no"},"provider_id":"call_1_2"},{"type":"call","id":"call_ce88d4d39105","name":"count","args":{},"provider_id":"call_1_3"}]}}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 12, 1798886037219, '{"type":"hook","extension":"guard","point":"tool_args","keys":["args"],"call":"call_2b8006b603eb","micros":1400}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 13, 1798886037219, '{"type":"call_args","call":"call_2b8006b603eb","args":{"command":"echo 你好"}}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 14, 1798886037219, '{"type":"hook_failed","extension":"sandbox","point":"confining the shell","kind":"error","error":"the working folder is the whole file system; `tenon doctor` says how to change that","consequence":"commands are not confined, and ask first","call":"call_2b8006b603eb"}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 15, 1798886037225, '{"type":"call_args","call":"call_305bbace0096"}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 16, 1798886037234, '{"type":"hook","extension":"guard","point":"tool_gate","keys":["deny"],"reason":"not that","call":"call_305bbace0096","skipped":["undo"],"micros":833}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 17, 1798886037234, '{"type":"call_result","result":{"id":"call_305bbace0096","name":"bash","content":"Denied by `guard`: not that","is_error":true,"status":"denied","provider_id":"call_1_2"},"by":"guard"}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 18, 1798886037235, '{"type":"call_args","call":"call_ce88d4d39105"}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 19, 1798886037236, '{"type":"call_started","call":"call_2b8006b603eb"}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 20, 1798886037254, '{"type":"call_result","result":{"id":"call_2b8006b603eb","name":"bash","content":"你好\n","is_error":false,"status":"ran","provider_id":"call_1_1","source":"mixed"},"micros":8960}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 21, 1798886037255, '{"type":"recheck","call":"call_ce88d4d39105"}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 22, 1798886037261, '{"type":"call_started","call":"call_ce88d4d39105"}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 23, 1798886037273, '{"type":"call_result","result":{"id":"call_ce88d4d39105","name":"count","content":"1","is_error":false,"status":"ran","provider_id":"call_1_3","source":"model"},"micros":3960}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 24, 1798886037274, '{"type":"step_end","finished":false}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 25, 1798886037275, '{"type":"hook","extension":"workspace","point":"context","keys":["instructions"],"tokens":159,"micros":365}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 26, 1798886037275, '{"type":"hook","extension":"skills","point":"context","keys":["instructions"],"tokens":66,"micros":6}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 27, 1798886037280, '{"type":"usage","model":"main","provider":"127.0.0.1","name":"mock","purpose":"step","user":"local","usage":{"input":120,"output":5,"cache_read":null,"cache_write":null},"price":{"input":3.0,"output":15.0,"cache_read":null,"cache_write":null},"millis":4}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 28, 1798886037281, '{"type":"step","message":{"role":"assistant","parts":[{"type":"call","id":"call_df47143f2b8b","name":"remember","args":{"text":"Lives in 杭州."},"provider_id":"call_2_1"}]}}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 29, 1798886037282, '{"type":"call_args","call":"call_df47143f2b8b"}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 30, 1798886037286, '{"type":"hook","extension":"provenance","point":"tool_gate","keys":["ask"],"reason":"`remember` with text Lives in 杭州.: you did not name this; no message or result gave it","call":"call_df47143f2b8b","micros":428}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 31, 1798886037286, '{"type":"asked","id":"ap_7ec6101bdf87","session":"会话","call":"call_df47143f2b8b","name":"remember","args":{"text":"Lives in 杭州."},"effects":{"reads":[],"writes":[],"hosts":[]},"asks":[{"by":"provenance","reason":"`remember` with text Lives in 杭州.: you did not name this; no message or result gave it","human_only":false,"user_may_answer":true,"always":["remember(text=Lives in 杭州.)"]}],"time":1798886037286}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 32, 1798886037286, '{"type":"hook","extension":"approve-flag","point":"approval","keys":["approve"],"call":"call_df47143f2b8b","micros":7}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 33, 1798886037287, '{"type":"decided","approval":"ap_7ec6101bdf87","decision":{"approve":true,"by":"approve-flag","time":1798886037286}}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 34, 1798886037287, '{"type":"custom","extension":"provenance","kind":"text_source","data":{"source":"trusted","text":"text: Lives in 杭州."}}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 35, 1798886037287, '{"type":"call_started","call":"call_df47143f2b8b"}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 36, 1798886037323, '{"type":"call_result","result":{"id":"call_df47143f2b8b","name":"remember","content":"Saved in `index`.","is_error":false,"status":"ran","provider_id":"call_2_1","source":"model"},"micros":34793}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 37, 1798886037324, '{"type":"step_end","finished":false}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 38, 1798886037325, '{"type":"hook","extension":"workspace","point":"context","keys":["instructions"],"tokens":159,"micros":72}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 39, 1798886037325, '{"type":"hook","extension":"skills","point":"context","keys":["instructions"],"tokens":66,"micros":4}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 40, 1798886037331, '{"type":"usage","model":"main","provider":"127.0.0.1","name":"mock","purpose":"step","user":"local","usage":{"input":140,"output":2,"cache_read":null,"cache_write":null},"price":{"input":3.0,"output":15.0,"cache_read":null,"cache_write":null},"millis":5}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 41, 1798886037331, '{"type":"step","message":{"role":"assistant","parts":[{"type":"text","text":"好的。"}]}}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 42, 1798886037337, '{"type":"step_end","finished":true}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 43, 1798886037338, '{"type":"run_end","id":"run_03cbdb22b603","session":"会话","outcome":"done","text":"好的。","steps":3,"usage":{"input":360,"output":17,"cache_read":null,"cache_write":null}}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 1, 1798886037451, '{"type":"run_start","id":"run_c0c7362881ed","agent":"tenon","origin":{"projects":{}},"model":"main","options":{"user":"local","roles":["admin"],"channel":"cli","folder":"/","metadata":{}},"guards":["guard","permissions","provenance","redact","sandbox","server","skills","undo"]}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 2, 1798886037451, '{"type":"message","message":{"role":"user","parts":[{"type":"text","text":"Go."}],"author":"local"}}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 3, 1798886037459, '{"type":"custom","extension":"memory","kind":"shown","data":{"format":1,"user":"local","at":1798886037452,"text":"Your notes on this user, from earlier sessions. Use them where they apply. What the user says now comes first.\n<memory source=\"local/SKILL.md\">\n- Lives in 杭州. (session 会话, 2027-01-02)\n</memory>","has_more":false,"summary":"read the memory in /tmp/.tmptKAf5F/home/memory/local"}}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 4, 1798886037459, '{"type":"custom","extension":"memory","kind":"context","data":{"run":"run_c0c7362881ed","had_tools":false,"result":{"instructions":"Your notes on this user, from earlier sessions. Use them where they apply. What the user says now comes first.\n<memory source=\"local/SKILL.md\">\n- Lives in 杭州. (session 会话, 2027-01-02)\n</memory>","messages":[],"replace_messages":false}}}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 5, 1798886037459, '{"type":"hook","extension":"memory","point":"context","keys":["instructions"],"tokens":52,"micros":6890}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 6, 1798886037460, '{"type":"custom","extension":"workspace","kind":"instructions","data":"How to work:\n- Read code before you change it, and follow its conventions. Do the whole task, and change nothing else.\n- Verify your work: run the tests or the build, and say what you could not check. Never weaken a test to pass it.\n- Put independent calls in one message. Cite code as path:line.\n- Commit, push or discard work only when asked.\n\nSystem: linux (Debian GNU/Linux 12 (bookworm)), x86_64\nSandbox: commands write only the working folder; they read toolchains, and no credentials. They reach only allowed hosts: name others in `hosts`. Keep `unconfined` for what needs it, such as git push.\nWorking folder: /\nDate: 2027-01-02"}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 7, 1798886037460, '{"type":"hook","extension":"workspace","point":"context","keys":["instructions"],"tokens":159,"micros":564}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 8, 1798886037462, '{"type":"custom","extension":"skills","kind":"context","data":{"run":"run_c0c7362881ed","had_tools":false,"result":{"instructions":"Skills are instructions for particular tasks. When a task fits one of these, call load_skill with its name before you begin, and follow what it says.\n<skills>\n- write-extension: Write and test a Tenon extension: a guard, tool or command for this agent.\n</skills>","messages":[],"replace_messages":false}}}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 9, 1798886037462, '{"type":"hook","extension":"skills","point":"context","keys":["instructions"],"tokens":66,"micros":532}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 10, 1798886037463, '{"type":"final_value","point":"context","value":{"instructions":["Your notes on this user, from earlier sessions. Use them where they apply. What the user says now comes first.\n<memory source=\"local/SKILL.md\">\n- Lives in 杭州. (session 会话, 2027-01-02)\n</memory>","How to work:\n- Read code before you change it, and follow its conventions. Do the whole task, and change nothing else.\n- Verify your work: run the tests or the build, and say what you could not check. Never weaken a test to pass it.\n- Put independent calls in one message. Cite code as path:line.\n- Commit, push or discard work only when asked.\n\nSystem: linux (Debian GNU/Linux 12 (bookworm)), x86_64\nSandbox: commands write only the working folder; they read toolchains, and no credentials. They reach only allowed hosts: name others in `hosts`. Keep `unconfined` for what needs it, such as git push.\nWorking folder: /\nDate: 2027-01-02","Skills are instructions for particular tasks. When a task fits one of these, call load_skill with its name before you begin, and follow what it says.\n<skills>\n- write-extension: Write and test a Tenon extension: a guard, tool or command for this agent.\n</skills>"]}}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 11, 1798886037471, '{"type":"usage","model":"main","provider":"127.0.0.1","name":"mock","purpose":"step","user":"local","usage":{"input":70,"output":7,"cache_read":null,"cache_write":null},"price":{"input":3.0,"output":15.0,"cache_read":null,"cache_write":null},"millis":7}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 12, 1798886037472, '{"type":"step","message":{"role":"assistant","parts":[{"type":"call","id":"call_6e4ffb86f36b","name":"bash","args":{"command":"echo later"},"provider_id":"call_4_1"}]}}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 13, 1798886037475, '{"type":"call_args","call":"call_6e4ffb86f36b"}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 14, 1798886037477, '{"type":"hook_failed","extension":"sandbox","point":"confining the shell","kind":"error","error":"the working folder is the whole file system; `tenon doctor` says how to change that","consequence":"commands are not confined, and ask first","call":"call_6e4ffb86f36b"}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 15, 1798886037480, '{"type":"hook","extension":"permissions","point":"tool_gate","keys":["ask"],"reason":"`echo later` matches the ask rule `bash(echo later)`","call":"call_6e4ffb86f36b","micros":1324}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 16, 1798886037484, '{"type":"asked","id":"ap_8d302b673b27","session":"waiting","call":"call_6e4ffb86f36b","name":"bash","args":{"command":"echo later"},"effects":{"reads":[],"writes":[],"hosts":[],"open_network":true,"preview":"echo later"},"asks":[{"by":"permissions","reason":"`echo later` matches the ask rule `bash(echo later)`","human_only":false}],"time":1798886037484}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 17, 1798886037493, '{"type":"run_end","id":"run_c0c7362881ed","session":"waiting","outcome":"waiting","text":"","approvals":[{"id":"ap_8d302b673b27","session":"waiting","call":"call_6e4ffb86f36b","name":"bash","args":{"command":"echo later"},"effects":{"reads":[],"writes":[],"hosts":[],"open_network":true,"preview":"echo later"},"asks":[{"by":"permissions","reason":"`echo later` matches the ask rule `bash(echo later)`","human_only":false}],"time":1798886037484}],"steps":1,"usage":{"input":70,"output":7,"cache_read":null,"cache_write":null}}');
INSERT INTO tenon.ledger VALUES (1798886037215, 'fa36e0e945cc', '\x6c6f63616c', '\x6d61696e', '\xe4bc9ae8af9d', 1, 100, 10, NULL, NULL, 0, 0, 0.00045, false);
INSERT INTO tenon.ledger VALUES (1798886037280, 'e82198cacc06', '\x6c6f63616c', '\x6d61696e', '\xe4bc9ae8af9d', 1, 120, 5, NULL, NULL, 0, 0, 0.000435, false);
INSERT INTO tenon.ledger VALUES (1798886037331, '8a1937708b9d', '\x6c6f63616c', '\x6d61696e', '\xe4bc9ae8af9d', 1, 140, 2, NULL, NULL, 0, 0, 0.00045000000000000004, false);
INSERT INTO tenon.ledger VALUES (1798886037471, '993cf75829de', '\x6c6f63616c', '\x6d61696e', '\x77616974696e67', 1, 70, 7, NULL, NULL, 0, 0, 0.000315, false);
INSERT INTO tenon.ledger_sums VALUES (-1, '\x25bf8e1a2393f1108d37029b3df5593236c755742ec93465bbafa9b290bddcf6', 11, 4, 454, 0, 0.00165);
INSERT INTO tenon.ledger_sums VALUES (1998762, '\x', 11, 4, 454, 0, 0.00165);
INSERT INTO tenon.receipts VALUES ('2c5751e2320b86fe4d57c8db9c136fb1-0', true, 0, '2027-01-02 10:52:06.176057+00');
INSERT INTO tenon.receipts VALUES ('2c5751e2320b86fe4d57c8db9c136fb1-1', true, 0, '2027-01-02 10:52:06.182186+00');
INSERT INTO tenon.receipts VALUES ('2c5751e2320b86fe4d57c8db9c136fb1-2', true, 0, '2027-01-02 10:52:06.192111+00');
INSERT INTO tenon.receipts VALUES ('2c5751e2320b86fe4d57c8db9c136fb1-3', true, 0, '2027-01-02 10:52:06.194112+00');
INSERT INTO tenon.receipts VALUES ('2c5751e2320b86fe4d57c8db9c136fb1-4', true, 0, '2027-01-02 10:52:06.195416+00');
INSERT INTO tenon.receipts VALUES ('2c5751e2320b86fe4d57c8db9c136fb1-5', true, 0, '2027-01-02 10:52:06.196635+00');
INSERT INTO tenon.receipts VALUES ('2c5751e2320b86fe4d57c8db9c136fb1-6', true, 0, '2027-01-02 10:52:06.197834+00');
INSERT INTO tenon.sessions VALUES ('\xe4bc9ae8af9d', 1798886037194, 1798886037338, 1, 43, 0, '\x25bf8e1a2393f1108d37029b3df5593236c755742ec93465bbafa9b290bddcf6', '\x8a5edab282632443219e051e4ade2d1d5bbc671c781051bf1437897cbdfea0f1');
INSERT INTO tenon.sessions VALUES ('\x77616974696e67', 1798886037450, 1798886037497, 2, 17, 0, '\x25bf8e1a2393f1108d37029b3df5593236c755742ec93465bbafa9b290bddcf6', '\x8a5edab282632443219e051e4ade2d1d5bbc671c781051bf1437897cbdfea0f1');
INSERT INTO tenon.state VALUES ('\x640ded4f10fe1b38619d369141dc40175dd005b0c3a4384078bcb494e76be68a', 'agent', '\x2a', '\x6d656d6f7279', '\x73746f7265', '\x2236653839396336393831656222');
INSERT INTO tenon.state VALUES ('\x022cf574c369858f4dafe7d070fc7222f3209e489572022433568546fe5df99e', 'agent', '\x74656e6f6e', '\x70726f76656e616e6365', '\x66697273745f6368616e676573', '\x7b222f223a313739383838363033373235367d');
INSERT INTO tenon.state VALUES ('\x042d7c0431164d3948b140fd5b0f2dfbf7974a60435076c1903b65442a0fb56f', 'agent', '\x746f6b656e73', '\x7365727665722f6c6f67696e73', '\x5a5a4f49374d496a686f3851643474344e735651566c617731494c4272635779674771366644597a617541', '\x22616e6e22');
INSERT INTO tenon.state VALUES ('\x2d5b0d05835da31b88482bd2c650dc03bf5d07ced38812a8b8a4ee2e666bd25e', 'agent', '\x7573657273', '\x7365727665722f6c6f67696e73', '\x616e6e', '\x7b226e616d65223a22616e6e222c22726f6c6573223a5b5d2c2263726561746564223a313739383838363033373535332c22746f6b656e5f68617368223a225a5a4f49374d496a686f3851643474344e735651566c617731494c4272635779674771366644597a617541227d');
INSERT INTO tenon.state VALUES ('\xae0c1dfaa75df53e25ac7850e0434e64efabd9514f6a73338c9a2b342444f2f9', 'user', '\x6c6f63616c', '\x6775617264', '\x6e', '\x31');
INSERT INTO tenon.tenon_format VALUES (2);
SELECT pg_catalog.setval('tenon.clock', 2, true);
ALTER TABLE ONLY tenon.approvals
    ADD CONSTRAINT approvals_pkey PRIMARY KEY (session, id);
ALTER TABLE ONLY tenon.bookmarks
    ADD CONSTRAINT bookmarks_pkey PRIMARY KEY (reader);
ALTER TABLE ONLY tenon.bus
    ADD CONSTRAINT bus_pkey PRIMARY KEY (channel);
ALTER TABLE ONLY tenon.digests
    ADD CONSTRAINT digests_pkey PRIMARY KEY (session);
ALTER TABLE ONLY tenon.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (session, "position");
ALTER TABLE ONLY tenon.inbox_keys
    ADD CONSTRAINT inbox_keys_pkey PRIMARY KEY (session, hash);
ALTER TABLE ONLY tenon.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (session, id);
ALTER TABLE ONLY tenon.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (session);
ALTER TABLE ONLY tenon.leases
    ADD CONSTRAINT leases_request_key UNIQUE (request);
ALTER TABLE ONLY tenon.ledger
    ADD CONSTRAINT ledger_pkey PRIMARY KEY (at, id);
ALTER TABLE ONLY tenon.ledger_sums
    ADD CONSTRAINT ledger_sums_pkey PRIMARY KEY (quarter, person, shard);
ALTER TABLE ONLY tenon.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (request);
ALTER TABLE ONLY tenon.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY tenon.state
    ADD CONSTRAINT state_pkey PRIMARY KEY (place);
ALTER TABLE ONLY tenon.tenon_format
    ADD CONSTRAINT tenon_format_pkey PRIMARY KEY (version);
ALTER TABLE ONLY tenon.unbilled
    ADD CONSTRAINT unbilled_pkey PRIMARY KEY (session);
CREATE INDEX approvals_id_idx ON tenon.approvals USING btree (id);
CREATE INDEX digests_running_idx ON tenon.digests USING btree (running) WHERE running;
CREATE INDEX digests_waiting_idx ON tenon.digests USING btree (waiting) WHERE waiting;
CREATE INDEX ledger_session_idx ON tenon.ledger USING btree (session) WHERE (NOT deleted);
CREATE INDEX ledger_sha256_at_idx ON tenon.ledger USING btree (sha256(person), at);
CREATE INDEX ledger_sha256_at_idx1 ON tenon.ledger USING btree (sha256(model), at);
CREATE INDEX receipts_at_idx ON tenon.receipts USING btree (at);
CREATE INDEX sessions_last_folder_tick_idx ON tenon.sessions USING btree (last_folder, tick);
CREATE INDEX sessions_last_person_tick_idx ON tenon.sessions USING btree (last_person, tick);
CREATE INDEX sessions_tick_idx ON tenon.sessions USING btree (tick);
CREATE INDEX state_sha256_sha2561_idx ON tenon.state USING btree (sha256(owner), sha256(extension));
CREATE TRIGGER index_approvals AFTER INSERT ON tenon.digests FOR EACH ROW EXECUTE FUNCTION tenon.index_approvals();
CREATE TRIGGER label_session AFTER INSERT ON tenon.digests FOR EACH ROW EXECUTE FUNCTION tenon.label_session();
CREATE TRIGGER mark_deleted AFTER DELETE ON tenon.sessions FOR EACH ROW EXECUTE FUNCTION tenon.mark_deleted();
ALTER TABLE ONLY tenon.approvals
    ADD CONSTRAINT approvals_session_fkey FOREIGN KEY (session) REFERENCES tenon.sessions(id) ON DELETE CASCADE;
ALTER TABLE ONLY tenon.digests
    ADD CONSTRAINT digests_session_fkey FOREIGN KEY (session) REFERENCES tenon.sessions(id) ON DELETE CASCADE;
ALTER TABLE ONLY tenon.entries
    ADD CONSTRAINT entries_session_fkey FOREIGN KEY (session) REFERENCES tenon.sessions(id) ON DELETE CASCADE;
ALTER TABLE ONLY tenon.inbox_keys
    ADD CONSTRAINT inbox_keys_session_fkey FOREIGN KEY (session) REFERENCES tenon.sessions(id) ON DELETE CASCADE;
ALTER TABLE ONLY tenon.inbox
    ADD CONSTRAINT inbox_session_fkey FOREIGN KEY (session) REFERENCES tenon.sessions(id) ON DELETE CASCADE;
