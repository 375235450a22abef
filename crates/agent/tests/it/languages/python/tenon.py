"""The process protocol, behind decorators."""

import itertools
import json
import sys
from collections.abc import Callable
from typing import Any

Json = Any
Handler = Callable[[Json], Json]

config: dict[str, Json] = {}
declared: dict[str, Json] = {}
_handlers: dict[tuple[str, str], Handler] = {}
_answers: dict[str, Json] = {}
_ids = itertools.count()
_tokens: list[str | None] = []
_events: list[Json] = []


def _send(**message: Json) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def _read() -> Json:
    return json.loads(sys.stdin.readline() or sys.exit())


def declare(kind: str, entry: Json) -> None:
    declared.setdefault(kind, []).append(entry)


def _handles(method: str, name: str) -> Callable[[Handler], Handler]:
    return lambda handler: _handlers.setdefault((method, name), handler)


def hook(point: str, **options: Json) -> Callable[[Handler], Handler]:
    declare("hooks", {"point": point, **options})
    return _handles("hook", point)


def event(name: str) -> Callable[[Handler], Handler]:
    declare("events", name)
    return _handles("event", name)


def tool(name: str, description: str, **options: Json) -> Callable[[Handler], Handler]:
    declare("tools", {"name": name, "description": description, **options})
    return _handles("tool", name)


def command(name: str, description: str) -> Callable[[Handler], Handler]:
    declare("commands", {"name": name, "description": description})
    return _handles("command", name)


def follow(handler: Handler) -> Handler:
    declared["follow"] = True
    return _handles("follow", "")(handler)


def call(method: str, **params: Json) -> Json:
    own = f"c{next(_ids)}"
    _send(id=own, method=method, params={"token": _tokens[-1], **params})
    while own not in _answers:
        _take(_read())
    answer = _answers.pop(own)
    if "error" in answer:
        raise RuntimeError(answer["error"]["message"])
    return answer["result"]


def update(key: str, change: Handler, scope: str = "session") -> Json:
    while True:
        old = call("state_get", key=key, scope=scope)
        new = change(old)
        if call("state_swap", key=key, scope=scope, old=old, new=new):
            return new


def _take(message: Json) -> None:
    if "method" not in message:
        _answers[message["id"]] = message
    elif "id" not in message:
        # Queued, so that one event's callback does not let the next event overtake it.
        _events.append(message)
    else:
        try:
            _send(id=message["id"], result=_serve(message))
        except (RuntimeError, ValueError) as error:
            _send(id=message["id"], error={"code": -32000, "message": str(error)})


def _serve(message: Json) -> Json:
    params = message.get("params") or {}
    handler = _handlers.get((message["method"], params.get("point") or params.get("name", "")))
    _tokens.append(params.get("token"))
    try:
        return handler and handler(params.get("event", params.get("args", params)))
    finally:
        _tokens.pop()


def serve() -> None:
    _send(id=_initialize["id"], result=declared)
    while True:
        if _events:
            _serve(_events.pop(0))
        else:
            _take(_read())


def settings(**defaults: Json) -> dict[str, Json]:
    for key in config.keys() - defaults.keys():
        _send(id=_initialize["id"], error={"code": -32602, "message": f"unknown key `{key}`"})
        sys.exit()
    return defaults | config


_initialize = _read()
config.update(_initialize["params"]["config"])
