"""Denies force pushes, and asks before work that is not committed is thrown away."""

import json
import re
import sys
from typing import Any

FORCE_PUSH = re.compile(r"\bgit\b.*\spush\b.*\s(--force|-f)(\s|$)")
HARD_RESET = re.compile(r"\bgit\b.*\sreset\b.*\s--hard(\s|$)")


def tool_gate(call: dict[str, Any]) -> object:
    """Gives the reply, or None to pass."""
    if call["name"] != "bash":
        return None
    line = call["args"].get("command", "")
    if FORCE_PUSH.search(line):
        return {"deny": "no force pushes; use --force-with-lease"}
    if HARD_RESET.search(line):
        return {"ask": "this throws away changes that are not committed"}
    return None


HOOKS = {"tool_gate": tool_gate}


def answer(method: str, params: Any) -> object:
    if method == "initialize":
        return {"hooks": [{"point": point} for point in HOOKS]}
    if method == "hook":
        return HOOKS[params["point"]](params["event"])
    return None


def main() -> None:
    """JSON-RPC, a message a line. Stdout is for that alone: log to stderr."""
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request:
            continue
        reply = {"jsonrpc": "2.0", "id": request["id"]}
        try:
            reply["result"] = answer(request["method"], request.get("params"))
        except Exception as error:  # noqa: BLE001 - Tenon reports it, and denies the call
            reply["error"] = {"code": -32000, "message": repr(error)}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
