#!/usr/bin/env python3
"""What the size of a store costs: python3 benches/ledger.py target/release/tenon [SESSIONS…]

It fills a store of format 1 with copies of a released session, and prints the wall time of its
upgrade and the best of five of some requests, for a user with one session and for an admin.
"""

import json
import secrets
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import closing
from pathlib import Path

RELEASED = Path(__file__).parent.parent / "snapshots/stored/0.1.0/home/sessions.db"
CONFIG = '[models.main]\nbase_url = "http://127.0.0.1:9/v1"\nname = "none"\n'
COPIES = """
    CREATE TEMP TABLE copies AS
        WITH RECURSIVE numbers (n) AS (SELECT 1 UNION SELECT n + 1 FROM numbers LIMIT {count})
        SELECT n, 'copy' || n AS name, iif(n = 1, 'ann', 'user' || (n % 50)) AS person FROM numbers;
    INSERT INTO sessions SELECT name, created, updated, 1000 + n, position FROM copies, sessions WHERE id = '会话';
    INSERT INTO digests SELECT name, person, folder, 0, 0, json_set(digest, '$.user', person)
        FROM copies, digests WHERE session = '会话';
    INSERT INTO entries SELECT name, position, at, replace(record, '"user":"local"', '"user":"' || person || '"')
        FROM copies CROSS JOIN entries WHERE session = '会话';
    INSERT INTO state SELECT 'session', name, 'server/owners', 'owner', person FROM copies;
"""
REQUESTS = [
    ("ann", "usage"),
    ("ann", "sessions"),
    ("ann", "sessions?q=nowhere"),
    ("admin", "sessions"),
    ("admin", "sessions?user=user7&limit=20"),
    ("admin", "approvals"),
    ("admin", "sessions?q=nowhere"),
    ("admin", "usage"),
]


def milliseconds(url: str, token: str) -> float:
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"})
    began = time.perf_counter()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
        answer.read()
    return 1000 * (time.perf_counter() - began)


def measure(program: Path, home: Path, count: int) -> None:
    shutil.copyfile(RELEASED, home / "sessions.db")
    (home / "config.toml").write_text(CONFIG)
    with closing(sqlite3.connect(home / "sessions.db")) as db:
        db.executescript(COPIES.format(count=count))
    tokens = {"admin": secrets.token_hex(20)}
    env = {"HOME": str(home), "TENON_HOME": str(home), "TENON_TOKEN": tokens["admin"]}
    began = time.perf_counter()
    create = [str(program), "token", "create", "ann", "--replace"]
    tokens["ann"] = subprocess.check_output(create, env=env, cwd=home, text=True).strip()
    print(f"{count} sessions: upgraded in {time.perf_counter() - began:.2f} s")
    serve = [str(program), "serve", "--json", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(serve, env=env, cwd=home, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            url = json.loads(server.stdout.readline())["url"]
            for user, path in REQUESTS:
                best = min(milliseconds(f"{url}/api/{path}", tokens[user]) for _ in range(5))
                print(f"  {user:6}{path:32}{best:8.1f} ms")
        finally:
            server.terminate()


if __name__ == "__main__":
    for size in sys.argv[2:] or ["2000", "20000"]:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(sys.argv[1]).resolve(), Path(folder), int(size))
