"""Each marked line must fail `mypy --strict`, which reports a mark that was not needed."""

from __future__ import annotations

from tenon_sdk import async_host, host, on, state, tool
from tenon_sdk.types import Input, RunEndEvent, ToolGate, ToolGateReply


@on("tool_gate", priority=1)
async def guard(call: ToolGate) -> ToolGateReply | None:
    print(call.run.user, call.effects.writes, (await async_host.call_tool("bash")).text)
    print(call.nmae)  # type: ignore[attr-defined]
    if call.read_only:
        return {"deny": "no", "humanonly": True}  # type: ignore[return-value]
    return {"deny": 1}  # type: ignore[return-value]


@on("tool_gate")  # type: ignore[arg-type]
def another_point(message: Input) -> None:
    state.get("key", scope="usr")  # type: ignore[arg-type]
    host.notfy("hello")  # type: ignore[attr-defined]


@on("run_end")
def observer(event: RunEndEvent) -> None:
    host.log(event.text, levle="warn")  # type: ignore[call-arg]


tool(readonly=True)  # type: ignore[call-overload]
