"""Books each model call in `ledger.db`, in this extension's data folder, at the price of its time.

It follows the journal, so it misses nothing. Entries may come twice; the table's key drops those.
The cost is NULL where a count or a price is unknown.

    sqlite3 ledger.db 'SELECT user, sum(cost) FROM charges GROUP BY user'
"""

from __future__ import annotations

import json
import os
import sqlite3
import sys
from typing import Any

ledger = sqlite3.connect(os.path.join(os.environ["TENON_DATA_DIR"], "ledger.db"))
ledger.execute(
    """CREATE TABLE IF NOT EXISTS charges (
        session, position, at, user, model, purpose, input, output, cache_read, cache_write, cost,
        PRIMARY KEY (session, position, at))"""
)
KINDS = ("input", "output", "cache_read", "cache_write")


def cost(usage: dict[str, int | None], price: dict[str, float | None]) -> float | None:
    if usage["input"] is None or usage["output"] is None:
        return None
    total = 0.0
    for kind in KINDS:
        count, rate = usage[kind], price.get(kind)
        if count and rate is None:
            return None
        total += (count or 0) * (rate or 0)
    return total / 1_000_000


def book(session: str, entries: list[dict[str, Any]]) -> None:
    with ledger:  # Committed before the answer, which moves the cursor on.
        for entry in entries:
            if entry["type"] == "usage":
                row = [session, *(entry[key] for key in ("position", "at", "user", "model", "purpose"))]
                row += [entry["usage"][kind] for kind in KINDS]
                row.append(cost(entry["usage"], entry.get("price", {})))
                ledger.execute("INSERT OR IGNORE INTO charges VALUES (?,?,?,?,?,?,?,?,?,?,?)", row)


for line in sys.stdin:
    request = json.loads(line)
    result = {"follow": True} if request["method"] == "initialize" else None
    if request["method"] == "follow":
        book(request["params"]["session"], request["params"]["entries"])
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
