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
CREATE FUNCTION tenon.make_free(s bytea) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM leases WHERE session = s AND NOT is_live(leases);
    RETURN NOT EXISTS (SELECT FROM leases WHERE session = s);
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
    last_mail bigint DEFAULT 0 NOT NULL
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
INSERT INTO tenon.bus VALUES ('85f37977-4f17-44e8-93e3-3923e68fd049');
INSERT INTO tenon.digests VALUES ('\xe4bc9ae8af9d', '\x6c6f63616c', '\x2f', false, false, '{"title":"Remember that I live in 杭州.","run":"run_b8c1685b525d","agent":"tenon","user":"local","folder":"/","outcome":"done","approvals":[]}');
INSERT INTO tenon.digests VALUES ('\x77616974696e67', '\x6c6f63616c', '\x2f', true, false, '{"title":"Go.","run":"run_10cb2a13a2de","agent":"tenon","user":"local","folder":"/","outcome":"waiting","approvals":[{"id":"ap_152ac639e563","session":"waiting","call":"call_27815f38387b","name":"bash","args":{"command":"echo later"},"effects":{"reads":[],"writes":[],"hosts":[],"preview":"echo later"},"asks":[{"by":"permissions","reason":"`echo later` matches the ask rule `bash(echo later)`","human_only":false}],"time":1798221767325}]}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 1, 1798221766889, '{"type":"run_start","id":"run_b8c1685b525d","agent":"tenon","origin":{"projects":{}},"model":"main","options":{"user":"local","roles":["admin"],"channel":"cli","folder":"/","metadata":{}},"guards":["guard","permissions","redact","server"]}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 2, 1798221766889, '{"type":"message","message":{"role":"user","parts":[{"type":"text","text":"Remember that I live in 杭州."}],"author":"local"}}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 3, 1798221766891, '{"type":"custom","extension":"memory","kind":"shown","data":{"format":1,"user":"local","at":1798221766890,"text":null,"has_more":false,"summary":"there is no memory yet in /tmp/.tmpor7VaN/home/memory/local"}}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 4, 1798221766891, '{"type":"custom","extension":"memory","kind":"context","data":{"run":"run_b8c1685b525d","had_tools":false,"result":{"instructions":null,"messages":[],"replace_messages":false}}}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 5, 1798221766892, '{"type":"custom","extension":"workspace","kind":"instructions","data":"Working folder: /\nDate: 2026-12-25"}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 6, 1798221766892, '{"type":"hook","extension":"workspace","point":"context","keys":["instructions"],"tokens":9,"micros":1363}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 7, 1798221766893, '{"type":"custom","extension":"skills","kind":"context","data":{"run":"run_b8c1685b525d","had_tools":false,"result":{"instructions":null,"messages":[],"replace_messages":false}}}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 8, 1798221766893, '{"type":"final_value","point":"context","value":{"instructions":["Working folder: /\nDate: 2026-12-25"]}}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 9, 1798221766905, '{"type":"usage","model":"main","provider":"127.0.0.1","name":"mock","purpose":"step","user":"local","usage":{"input":100,"output":10,"cache_read":null,"cache_write":null},"price":{"input":3.0,"output":15.0,"cache_read":null,"cache_write":null},"millis":11}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 10, 1798221766906, '{"type":"step","message":{"role":"assistant","parts":[{"type":"thinking","text":"Let me see.","signature":{"provider":"127.0.0.1:33963/mock","data":{"field":"reasoning_content"}}},{"type":"text","text":"On it."},{"type":"call","id":"call_9f592987c67b","name":"bash","args":{"command":"echo hi"},"provider_id":"call_1_1"},{"type":"call","id":"call_16abee2ce82e","name":"bash","args":{"command":"echo no"},"provider_id":"call_1_2"},{"type":"call","id":"call_effe1acd9c10","name":"count","args":{},"provider_id":"call_1_3"}]}}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 11, 1798221766914, '{"type":"hook","extension":"guard","point":"tool_args","keys":["args"],"call":"call_9f592987c67b","micros":4390}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 12, 1798221766914, '{"type":"call_args","call":"call_9f592987c67b","args":{"command":"echo 你好"}}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 13, 1798221766947, '{"type":"call_args","call":"call_16abee2ce82e"}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 14, 1798221766957, '{"type":"hook","extension":"guard","point":"tool_gate","keys":["deny"],"reason":"not that","call":"call_16abee2ce82e","micros":855}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 15, 1798221766957, '{"type":"call_result","result":{"id":"call_16abee2ce82e","name":"bash","content":"Denied by `guard`: not that","is_error":true,"status":"denied","provider_id":"call_1_2"},"by":"guard"}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 16, 1798221766958, '{"type":"call_args","call":"call_effe1acd9c10"}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 17, 1798221766959, '{"type":"call_started","call":"call_9f592987c67b"}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 18, 1798221766985, '{"type":"call_result","result":{"id":"call_9f592987c67b","name":"bash","content":"你好\n","is_error":false,"status":"ran","provider_id":"call_1_1"},"micros":17043}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 19, 1798221766988, '{"type":"recheck","call":"call_effe1acd9c10"}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 20, 1798221766989, '{"type":"call_started","call":"call_effe1acd9c10"}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 21, 1798221767004, '{"type":"call_result","result":{"id":"call_effe1acd9c10","name":"count","content":"1","is_error":false,"status":"ran","provider_id":"call_1_3"},"micros":12003}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 22, 1798221767004, '{"type":"step_end","finished":false}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 23, 1798221767005, '{"type":"hook","extension":"workspace","point":"context","keys":["instructions"],"tokens":9,"micros":20}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 24, 1798221767013, '{"type":"usage","model":"main","provider":"127.0.0.1","name":"mock","purpose":"step","user":"local","usage":{"input":120,"output":5,"cache_read":null,"cache_write":null},"price":{"input":3.0,"output":15.0,"cache_read":null,"cache_write":null},"millis":7}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 25, 1798221767016, '{"type":"step","message":{"role":"assistant","parts":[{"type":"call","id":"call_2106b3e7c7e1","name":"remember","args":{"text":"Lives in 杭州."},"provider_id":"call_2_1"}]}}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 26, 1798221767018, '{"type":"call_args","call":"call_2106b3e7c7e1"}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 27, 1798221767019, '{"type":"call_started","call":"call_2106b3e7c7e1"}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 28, 1798221767063, '{"type":"call_result","result":{"id":"call_2106b3e7c7e1","name":"remember","content":"Saved in `index`.","is_error":false,"status":"ran","provider_id":"call_2_1"},"micros":33301}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 29, 1798221767063, '{"type":"step_end","finished":false}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 30, 1798221767064, '{"type":"hook","extension":"workspace","point":"context","keys":["instructions"],"tokens":9,"micros":19}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 31, 1798221767075, '{"type":"usage","model":"main","provider":"127.0.0.1","name":"mock","purpose":"step","user":"local","usage":{"input":140,"output":2,"cache_read":null,"cache_write":null},"price":{"input":3.0,"output":15.0,"cache_read":null,"cache_write":null},"millis":9}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 32, 1798221767075, '{"type":"step","message":{"role":"assistant","parts":[{"type":"text","text":"好的。"}]}}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 33, 1798221767076, '{"type":"step_end","finished":true}');
INSERT INTO tenon.entries VALUES ('\xe4bc9ae8af9d', 34, 1798221767080, '{"type":"run_end","id":"run_b8c1685b525d","session":"会话","outcome":"done","text":"好的。","steps":3,"usage":{"input":360,"output":17,"cache_read":null,"cache_write":null}}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 1, 1798221767247, '{"type":"run_start","id":"run_10cb2a13a2de","agent":"tenon","origin":{"projects":{}},"model":"main","options":{"user":"local","roles":["admin"],"channel":"cli","folder":"/","metadata":{}},"guards":["guard","permissions","redact","server"]}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 2, 1798221767247, '{"type":"message","message":{"role":"user","parts":[{"type":"text","text":"Go."}],"author":"local"}}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 3, 1798221767262, '{"type":"custom","extension":"memory","kind":"shown","data":{"format":1,"user":"local","at":1798221767249,"text":"Your notes on this user, from earlier sessions. Use them where they apply. What the user says now comes first.\n<memory source=\"local/SKILL.md\">\n- Lives in 杭州. (session 会话, 2026-12-25)\n</memory>","has_more":false,"summary":"read the memory in /tmp/.tmpor7VaN/home/memory/local"}}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 4, 1798221767262, '{"type":"custom","extension":"memory","kind":"context","data":{"run":"run_10cb2a13a2de","had_tools":false,"result":{"instructions":"Your notes on this user, from earlier sessions. Use them where they apply. What the user says now comes first.\n<memory source=\"local/SKILL.md\">\n- Lives in 杭州. (session 会话, 2026-12-25)\n</memory>","messages":[],"replace_messages":false}}}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 5, 1798221767262, '{"type":"hook","extension":"memory","point":"context","keys":["instructions"],"tokens":52,"micros":12646}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 6, 1798221767263, '{"type":"custom","extension":"workspace","kind":"instructions","data":"Working folder: /\nDate: 2026-12-25"}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 7, 1798221767263, '{"type":"hook","extension":"workspace","point":"context","keys":["instructions"],"tokens":9,"micros":1384}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 8, 1798221767264, '{"type":"custom","extension":"skills","kind":"context","data":{"run":"run_10cb2a13a2de","had_tools":false,"result":{"instructions":null,"messages":[],"replace_messages":false}}}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 9, 1798221767265, '{"type":"final_value","point":"context","value":{"instructions":["Your notes on this user, from earlier sessions. Use them where they apply. What the user says now comes first.\n<memory source=\"local/SKILL.md\">\n- Lives in 杭州. (session 会话, 2026-12-25)\n</memory>","Working folder: /\nDate: 2026-12-25"]}}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 10, 1798221767275, '{"type":"usage","model":"main","provider":"127.0.0.1","name":"mock","purpose":"step","user":"local","usage":{"input":70,"output":7,"cache_read":null,"cache_write":null},"price":{"input":3.0,"output":15.0,"cache_read":null,"cache_write":null},"millis":9}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 11, 1798221767275, '{"type":"step","message":{"role":"assistant","parts":[{"type":"call","id":"call_27815f38387b","name":"bash","args":{"command":"echo later"},"provider_id":"call_4_1"}]}}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 12, 1798221767283, '{"type":"call_args","call":"call_27815f38387b"}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 13, 1798221767322, '{"type":"hook","extension":"permissions","point":"tool_gate","keys":["ask"],"reason":"`echo later` matches the ask rule `bash(echo later)`","call":"call_27815f38387b","micros":1560}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 14, 1798221767325, '{"type":"asked","id":"ap_152ac639e563","session":"waiting","call":"call_27815f38387b","name":"bash","args":{"command":"echo later"},"effects":{"reads":[],"writes":[],"hosts":[],"preview":"echo later"},"asks":[{"by":"permissions","reason":"`echo later` matches the ask rule `bash(echo later)`","human_only":false}],"time":1798221767325}');
INSERT INTO tenon.entries VALUES ('\x77616974696e67', 15, 1798221767332, '{"type":"run_end","id":"run_10cb2a13a2de","session":"waiting","outcome":"waiting","text":"","approvals":[{"id":"ap_152ac639e563","session":"waiting","call":"call_27815f38387b","name":"bash","args":{"command":"echo later"},"effects":{"reads":[],"writes":[],"hosts":[],"preview":"echo later"},"asks":[{"by":"permissions","reason":"`echo later` matches the ask rule `bash(echo later)`","human_only":false}],"time":1798221767325}],"steps":1,"usage":{"input":70,"output":7,"cache_read":null,"cache_write":null}}');
INSERT INTO tenon.receipts VALUES ('5006045ca8b56479b353b78078e452e4-0', true, 0, '2026-12-25 18:04:01.012147+00');
INSERT INTO tenon.receipts VALUES ('5006045ca8b56479b353b78078e452e4-1', true, 0, '2026-12-25 18:04:01.02678+00');
INSERT INTO tenon.receipts VALUES ('5006045ca8b56479b353b78078e452e4-2', true, 0, '2026-12-25 18:04:01.035571+00');
INSERT INTO tenon.receipts VALUES ('5006045ca8b56479b353b78078e452e4-3', true, 0, '2026-12-25 18:04:01.042496+00');
INSERT INTO tenon.receipts VALUES ('5006045ca8b56479b353b78078e452e4-4', true, 0, '2026-12-25 18:04:01.04877+00');
INSERT INTO tenon.receipts VALUES ('5006045ca8b56479b353b78078e452e4-5', true, 0, '2026-12-25 18:04:01.050478+00');
INSERT INTO tenon.sessions VALUES ('\xe4bc9ae8af9d', 1798221766885, 1798221767081, 1, 34, 0);
INSERT INTO tenon.sessions VALUES ('\x77616974696e67', 1798221767246, 1798221767333, 2, 15, 0);
INSERT INTO tenon.state VALUES ('\x640ded4f10fe1b38619d369141dc40175dd005b0c3a4384078bcb494e76be68a', 'agent', '\x2a', '\x6d656d6f7279', '\x73746f7265', '\x2238336161643138636639636222');
INSERT INTO tenon.state VALUES ('\x737fc5b94a42867abecec83316a76e756dad8716dc5c09749c419fa65642be09', 'agent', '\x746f6b656e73', '\x7365727665722f6c6f67696e73', '\x627476586c674762507264716a584f4e776e4c57487373496f464b6255754374684f6159312d7a6f744d49', '\x22616e6e22');
INSERT INTO tenon.state VALUES ('\x2d5b0d05835da31b88482bd2c650dc03bf5d07ced38812a8b8a4ee2e666bd25e', 'agent', '\x7573657273', '\x7365727665722f6c6f67696e73', '\x616e6e', '\x7b226e616d65223a22616e6e222c22726f6c6573223a5b5d2c2263726561746564223a313739383232313736373433302c22746f6b656e5f68617368223a22627476586c674762507264716a584f4e776e4c57487373496f464b6255754374684f6159312d7a6f744d49227d');
INSERT INTO tenon.state VALUES ('\xae0c1dfaa75df53e25ac7850e0434e64efabd9514f6a73338c9a2b342444f2f9', 'user', '\x6c6f63616c', '\x6775617264', '\x6e', '\x31');
INSERT INTO tenon.tenon_format VALUES (1);
SELECT pg_catalog.setval('tenon.clock', 2, true);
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
ALTER TABLE ONLY tenon.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (request);
ALTER TABLE ONLY tenon.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY tenon.state
    ADD CONSTRAINT state_pkey PRIMARY KEY (place);
ALTER TABLE ONLY tenon.tenon_format
    ADD CONSTRAINT tenon_format_pkey PRIMARY KEY (version);
CREATE INDEX digests_running_idx ON tenon.digests USING btree (running) WHERE running;
CREATE INDEX digests_sha256_idx ON tenon.digests USING btree (sha256(person));
CREATE INDEX digests_sha256_idx1 ON tenon.digests USING btree (sha256(folder));
CREATE INDEX digests_waiting_idx ON tenon.digests USING btree (waiting) WHERE waiting;
CREATE INDEX receipts_at_idx ON tenon.receipts USING btree (at);
CREATE INDEX sessions_tick_idx ON tenon.sessions USING btree (tick);
CREATE INDEX state_sha256_sha2561_idx ON tenon.state USING btree (sha256(owner), sha256(extension));
ALTER TABLE ONLY tenon.digests
    ADD CONSTRAINT digests_session_fkey FOREIGN KEY (session) REFERENCES tenon.sessions(id) ON DELETE CASCADE;
ALTER TABLE ONLY tenon.entries
    ADD CONSTRAINT entries_session_fkey FOREIGN KEY (session) REFERENCES tenon.sessions(id) ON DELETE CASCADE;
ALTER TABLE ONLY tenon.inbox_keys
    ADD CONSTRAINT inbox_keys_session_fkey FOREIGN KEY (session) REFERENCES tenon.sessions(id) ON DELETE CASCADE;
ALTER TABLE ONLY tenon.inbox
    ADD CONSTRAINT inbox_session_fkey FOREIGN KEY (session) REFERENCES tenon.sessions(id) ON DELETE CASCADE;
