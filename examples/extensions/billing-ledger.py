"""Books each model call in `ledger.db`, in this extension's data folder, at the price of its time.

It follows the journal, so it misses nothing. Entries may come twice; the table's key drops those.
The cost is NULL where a count or a price is unknown.

    sqlite3 ledger.db 'SELECT user, sum(cost) FROM charges GROUP BY user'
"""

from __future__ import annotations

import os
import sqlite3

from tenon_sdk import follow
from tenon_sdk.types import Followed, UsageEntry

ledger = sqlite3.connect(os.path.join(os.environ["TENON_DATA_DIR"], "ledger.db"), check_same_thread=False)
ledger.execute(
    """CREATE TABLE IF NOT EXISTS charges (
        session, position, at, user, model, purpose, input, output, cache_read, cache_write, cost,
        PRIMARY KEY (session, position, at))"""
)
KINDS = ("input", "output", "cache_read", "cache_write")


def cost(entry: UsageEntry) -> float | None:
    if entry.usage.input is None or entry.usage.output is None:
        return None
    total = 0.0
    for kind in KINDS:
        count = getattr(entry.usage, kind)
        rate = getattr(entry.price, kind, None)
        if count and rate is None:
            return None
        total += (count or 0) * (rate or 0)
    return total / 1_000_000


@follow
def book(followed: Followed) -> None:
    with ledger:  # Committed before the answer, which moves the cursor on.
        for entry in followed.entries:
            if entry.type == "usage":
                head = [followed.session, entry.position, entry.at, entry.user, entry.model, entry.purpose]
                row = [*head, *(getattr(entry.usage, kind) for kind in KINDS), cost(entry)]
                ledger.execute("INSERT OR IGNORE INTO charges VALUES (?,?,?,?,?,?,?,?,?,?,?)", row)
