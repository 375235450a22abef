"""A tool that queries the project's SQLite files. It is confined, so it can change none of them.

It declares the file that a call would read, so permission rules and guards judge it like `read_file`.
"""

# /// script
# [tool.tenon.permissions]
# read = ["$WORKSPACE"]
# ///

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from tenon_sdk import host, tool

MOST_ROWS = 200
SECONDS = 20


def refuse_attach(action: int, *_: object) -> int:
    """ATTACH would read a file that no gate has seen."""
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK


def rows_of(path: Path, text: str) -> str:
    with closing(sqlite3.connect(path.as_uri() + "?mode=ro", uri=True)) as database:
        deadline = time.monotonic() + SECONDS
        database.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
        database.set_authorizer(refuse_attach)
        cursor = database.execute(text)
        rows = [[column[0] for column in cursor.description or ()], *cursor.fetchmany(MOST_ROWS)]
        lines = [json.dumps(row, ensure_ascii=False, default=lambda blob: f"<{len(blob)} bytes>") for row in rows]
        return "\n".join(lines + ["[There are more rows.]"] * (cursor.fetchone() is not None))


@tool(read_only=True, effects=lambda args: {"reads": [args["path"]]})
def sql(path: str, query: str) -> str:
    """Runs one read-only query on a SQLite file, and gives up to 200 rows."""
    run = host.run_info()
    return rows_of(Path(run and run.folder or "", path), query)
