"""Cases of features.py about stored sessions: many of them, and a long one. The requests are the console's."""

import json
import sqlite3
from contextlib import closing

from extensions import put, words
from trial import Case, Trial, bash, check, reads

YEAR_MS = 365 * 24 * 3600 * 1000
# Copies of the session `s`. Each is a year old, and has an approval's id of its own. Triggers fill the other tables.
COPIES = """
    CREATE TEMP TABLE copies AS
        WITH RECURSIVE numbers (n) AS (SELECT 1 UNION SELECT n + 1 FROM numbers LIMIT {count})
        SELECT n, 's' || n AS name FROM numbers;
    INSERT INTO sessions (id, created, updated, tick, position)
        SELECT name, created - {age}, updated - {age}, (SELECT tick FROM clock) + n, position
        FROM copies, sessions WHERE id = 's';
    INSERT INTO digests SELECT name, user, folder, waiting, running, replace(digest, '"ap_', '"ap_' || n)
        FROM copies, digests WHERE session = 's';
    INSERT INTO entries SELECT name, position, at - {age}, replace(record, '"ap_', '"ap_' || n)
        FROM copies CROSS JOIN entries WHERE session = 's';
    INSERT INTO ledger SELECT at - n * 60000, name || id, user, model, name, calls, input, output,
            cache_read, cache_write, uncounted, unpriced, cost, deleted
        FROM copies CROSS JOIN ledger WHERE session = 's';
"""


def copy_session(trial: Trial, count: int) -> None:
    """Making each by a run would take longer than all that is measured."""
    with closing(sqlite3.connect(trial.home / "tenon/sessions.db")) as store:
        store.executescript(f"BEGIN; {COPIES.format(count=count, age=YEAR_MS)} COMMIT;")


def show(trial: Trial, title: str, wanted: str, command: str = "", path: str = "") -> None:
    """Times a command or a request, if this way in has one."""
    is_offered = path if trial.is_served else command
    if is_offered:
        with trial.timed(title):
            said = trial.either(command, path)
        check(wanted in said, said)


def sessions(trial: Trial, count: int) -> None:
    trial.run(text="Quinces", session="rare")
    trial.run(reads(trial, 3), text=words(100))
    # Undo then has a store, from which each session that is deleted must be removed too.
    trial.run([("write_file", {"path": "a", "content": "Text"})], session="changing")
    copy_session(trial, count)
    last = f"s{count}"
    show(trial, "Sessions: list", last, "sessions", "/api/sessions")
    show(trial, "Sessions: search", "rare", path="/api/sessions?q=Quinces")
    show(trial, "Sessions: usage", "main", "usage", "/api/usage")
    show(trial, "Sessions: usage as CSV", last, "usage --csv", "/api/usage.csv")
    show(trial, "Sessions: the Extensions page", "undo", path="/api/extensions")
    show(trial, "Sessions: `tenon doctor`", "store", "doctor --offline --json")
    show(trial, "Sessions: backup", "Backed up", "store backup ../backup.db")
    if trial.is_served:
        with trial.timed("Sessions: rename one"):
            trial.request(f"/api/sessions/{last}", {"title": "Renamed"}, "PATCH")
            said = trial.request(f"/api/sessions/{last}")
        check("Renamed" in said, said)
    else:
        with trial.timed("Sessions: prune all"):
            said = trial.tenon("sessions", "prune", "--older-than", "90d", "--json")
        check(len(json.loads(said)["deleted"]) == count, said)


def checkpoints(trial: Trial, count: int) -> None:
    """Each session has a checkpoint of a project of 2,000 files, in which it has changed ten."""
    for number in range(2000):
        put(trial.work / f"src/{number // 20}/{number}.txt", f"Text {number}\n")
    with trial.server():
        for number in range(count):
            trial.run([bash(f"echo {number} | tee -a src/0/?.txt")], session=f"s{number}")
    with trial.timed("Sessions with checkpoints: delete all"):
        if trial.is_served:
            for number in range(count):
                trial.request(f"/api/sessions/s{number}", method="DELETE")
        elif trial.is_library:
            for number in range(count):
                trial.library("delete", f"s{number}")
        else:
            trial.tenon("sessions", "prune", "--older-than", "1ms")
    left = trial.tenon("sessions", "--json")
    check(json.loads(left) == [], left)


def approvals(trial: Trial, count: int) -> None:
    trial.run([bash("true", unconfined=True)], waits=True)
    copy_session(trial, count)
    show(trial, "Approvals that wait: list", f"ap_{count}", "approvals", "/api/approvals")


def long_session(trial: Trial, count: int) -> None:
    calls = reads(trial, count)
    with trial.timed("Calls in a session: the run"):
        trial.expect("Text", calls)
    last = f"notes/{count - 1}.txt"
    events = "/api/sessions/s/events?follow=false"
    show(trial, "Calls in a session: export, or its events", last, "sessions export s", events)
    show(trial, "Calls in a session: explain", last, "explain s", "/api/sessions/s/explain")
    if trial.is_library:
        with trial.timed("Calls in a session: fork"):
            said = trial.library("fork", text="copy")
        check(last in said, said)
    # Its exit code says that nothing differs.
    show(trial, "Calls in a session: replay", "", "replay s")


CASES = {
    "sessions": Case(1000, sessions),
    "checkpoints": Case(20, checkpoints),
    "approvals": Case(500, approvals),
    "long-session": Case(150, long_session),
}
