# /// script
# dependencies = ["humanize>=4"]
# ///
import humanize
from tenon_sdk import command, on, state, tool, types

@on("tool_gate")
def guard(call: types.ToolGate) -> types.ToolGateReply:
    return {"deny": "no size is negative"} if call.name == "size" and call.args["count"] < 0 else {}

@tool(read_only=True)
def size(count: int) -> str:
    """Words a number of bytes."""
    state.update("uses", lambda uses: (uses or 0) + 1, scope="user")
    return str(humanize.naturalsize(count))

@command("sizes", "Says how many sizes were worded.")
def sizes() -> str:
    return f"{state.get('uses', 0, scope='user')} so far"
