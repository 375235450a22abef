# Denies force pushes, and asks before work that is not committed is thrown away.
# It is confined: it can write its own data folder, and reach only what is listed here.
#
# /// script
# dependencies = []    # after a change, run `tenon ext packages`
#
# [tool.tenon.permissions]
# read = []            # such as "$WORKSPACE", the project's folder
# network = []         # such as "api.example.com"
# ///

from __future__ import annotations

import re

from tenon_sdk import on
from tenon_sdk.types import ToolGate, ToolGateReply


@on("tool_gate")
def guard(call: ToolGate) -> ToolGateReply | None:
    line = call.args["command"] if call.name == "bash" else ""
    if re.search(r"\bgit\b.*\spush\b.*\s(--force|-f)(\s|$)", line):
        return {"deny": "no force pushes; use --force-with-lease"}
    if re.search(r"\bgit\b.*\sreset\b.*\s--hard(\s|$)", line):
        return {"ask": "this throws away changes that are not committed"}
    return None
