"""A tool that queries the project's SQLite files. It is confined, so it can change none of them.

It declares the file that a call would read, so permission rules and guards judge it like `read_file`.
"""

import json
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Any

MOST_ROWS = 200
SECONDS = 20
TOOL = {
    "name": "sql",
    "description": f"Runs one read-only query on a SQLite file, and gives up to {MOST_ROWS} rows.",
    "parameters": {
        "type": "object",
        "properties": {"path": {"type": "string"}, "query": {"type": "string"}},
        "required": ["path", "query"],
    },
    "read_only": True,
    "effects": True,
}


def refuse_attach(action: int, *_: object) -> int:
    """ATTACH would read a file that no gate has seen."""
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK


def query(path: Path, text: str) -> str:
    with closing(sqlite3.connect(path.as_uri() + "?mode=ro", uri=True)) as database:
        deadline = time.monotonic() + SECONDS
        database.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
        database.set_authorizer(refuse_attach)
        cursor = database.execute(text)
        rows = [[column[0] for column in cursor.description or ()], *cursor.fetchmany(MOST_ROWS)]
        lines = [json.dumps(row, ensure_ascii=False, default=lambda blob: f"<{len(blob)} bytes>") for row in rows]
        return "\n".join(lines + ["[There are more rows.]"] * (cursor.fetchone() is not None))


def answer(method: str, params: Any) -> object:
    if method == "initialize":
        return {"tools": [TOOL]}
    if method not in ("effects", "tool"):
        return None
    path = Path(params["run"]["folder"], params["args"]["path"])
    if method == "effects":
        return {"reads": [str(path)]}
    try:
        return {"content": query(path, params["args"]["query"])}
    except (sqlite3.Error, sqlite3.Warning, ValueError) as error:
        return {"content": f"{params['args']['path']}: {error}", "is_error": True}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = answer(request["method"], request.get("params"))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
