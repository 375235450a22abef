"""Tenon extensions in Python.

    from tenon_sdk import on

    @on("tool_gate")
    def guard(call):
        if "--force" in call.args.get("command", ""):
            return {"deny": "no force pushes"}

Any handler may be `async`, and may leave out its argument. Types are in `tenon_sdk.types`.
"""

from __future__ import annotations

import json
import os

from ._connection import HostError, Object, connect
from ._schema import parameters_of, unwrapped
from ._tables import PARAMETERS
from ._workers import start_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable
    from typing import Any, Literal, TypeVar

    from typing_extensions import Unpack

    from . import types

    F = TypeVar("F", bound=Callable[..., Any])
    T = TypeVar("T")
    Function = Callable[[Any], Any]

__all__ = [
    "Chat", "HostError", "async_host", "background", "channel", "command", "config", "define_event",
    "define_point", "follow", "host", "on", "page", "remove_tool", "route", "schedule", "serve", "state",
    "tool", "wake", "webhook",
]  # fmt: skip

TAKES_ANY_POSITIONAL = 0x04
# The parameter by which a request names its handler, where that is not `name`.
HANDLER_KEYS = {"http": "route", "snapshot": "channel"}

_declaration: dict[str, Any] = {}
_handlers: dict[tuple[str, str], Function] = {}
_observers: dict[str, list[Function]] = {}
_unapplied: set[object] = set()
_is_serving = False


def _declare(kind: str, entry: object) -> None:
    _check_in_time()
    _declaration.setdefault(kind, []).append(entry)


def _check_in_time() -> None:
    if _is_serving:
        raise RuntimeError("only tools can be added later: register this at the top level")


def _handle(method: str, name: str, handler: Function) -> None:
    if (method, name) in _handlers and not _is_serving:
        raise ValueError(f"there are two handlers for `{f'{method} {name}'.strip()}`")
    _handlers[method, name] = handler


def _with_argument(function: Callable[..., Any]) -> Function:
    inner = unwrapped(function)
    code = getattr(inner, "__code__", None)
    if code is None or code.co_argcount > hasattr(inner, "__self__") or code.co_flags & TAKES_ANY_POSITIONAL:
        return function
    return lambda _: function()


def _then(result: Any, convert: Function) -> Any:
    """Converts what a handler gave: at once, or if it is async, when it is done."""
    if not hasattr(result, "__await__"):
        return convert(result)

    async def later() -> Any:
        return convert(await result)

    return later()


def _decorator(register: Callable[[Any], None]) -> Any:
    def decorate(function: F) -> F:
        _unapplied.discard(decorate)
        register(function)
        return function

    _unapplied.add(decorate)
    return decorate


def _named_decorator(register: Callable[..., None]) -> Any:
    """For `@it`, `@it(options)` and `@it(name, description)`. The defaults are the function's own."""

    def begin(name: Any = None, description: str | None = None, **options: Any) -> Any:
        def finish(function: Any) -> None:
            own_name = name if isinstance(name, str) else function.__name__
            docstring = "\n".join(line.strip() for line in (function.__doc__ or "").strip().splitlines())
            register(function, {"name": own_name, "description": description or docstring, **options})

        return _decorator(finish)(name) if callable(name) else _decorator(finish)

    return begin


def _on(name: str, **options: Any) -> Any:
    if not isinstance(name, str):
        raise TypeError('`on` takes the name of a point or an event, as in @on("tool_gate")')

    def register(function: Any) -> None:
        handler = _with_argument(function)
        # Tenon knows which of the two a name is, so the handler is ready for both.
        number = str(len(_declaration.get("on", ())))
        _declare("on", {**options, "point": name, "name": number})
        _handle("hook", number, lambda params: handler(params["event"]))
        _observers.setdefault(name, []).append(handler)

    return _decorator(register)


def _output(result: Any) -> object:
    if result is None or isinstance(result, str):
        return {"content": result or ""}
    is_output = isinstance(result, dict) and "content" in result
    if is_output and (result.keys() <= {"content", "is_error"} or result.keys() >= {"is_error", "status"}):
        return {"content": result["content"], "is_error": result.get("is_error")}
    return {"content": json.dumps(result, ensure_ascii=False, default=str)}


def _tool(function: Any, declared: dict[str, Any]) -> None:
    name = declared["name"]
    effects = declared.get("effects")
    declared["effects"] = effects is not None
    if "parameters" not in declared:
        declared["parameters"] = parameters_of(function)
    _handle("tool", name, lambda params: _then(function(**params["args"]), _output))
    if effects is not None:
        _handle("effects", name, lambda params: effects(params["args"]))
    _replace_tool(name, [declared])


def _replace_tool(name: str, new: list[dict[str, Any]]) -> None:
    _declaration["tools"] = [it for it in _declaration.get("tools", ()) if it["name"] != name] + new
    if _is_serving:
        connect().call("tools_changed", {"tools": _declaration["tools"]})


def remove_tool(name: str) -> None:
    """Takes a tool off offer. `@tool` can add one at any time."""
    _replace_tool(name, [])


def _command(function: Any, declared: dict[str, Any]) -> None:
    def reply(result: object) -> object:
        return result if result is None or isinstance(result, dict) else str(result)

    handler = _with_argument(function)
    _declare("commands", declared)
    _handle("command", declared["name"], lambda params: _then(handler(params["args"]), reply))


def follow(function: Callable[[types.Followed], object]) -> Callable[[types.Followed], object]:
    """Gets every journal entry at least once, in batches. After an error a batch comes again."""
    _check_in_time()
    _declaration["follow"] = True
    _handle("follow", "", lambda params: _then(function(params), lambda _: None))
    return function


def background(function: F) -> F:
    """Runs beside the handlers once the agent has started, for as long as it likes."""

    def run() -> None:
        connect().run_unanswered("background", lambda _: function(), None)

    _on("loaded")(lambda: start_thread(run))
    return function


def schedule(when: str, name: str | None = None) -> types.Decorator[types.Due, object]:
    """Runs on a server, each `"10m"` or by a cron line such as `"0 9 * * 1-5"`."""

    def register(function: Any) -> None:
        handler = _with_argument(function)
        own_name = name or function.__name__
        _declare("schedules", {"name": own_name, "when": when})
        _handle("schedule", own_name, lambda params: _then(handler(params), lambda _: None))

    return _decorator(register)  # type: ignore[no-any-return]


def _base64(data: Any) -> Any:
    import binascii

    return binascii.b2a_base64(data, newline=False).decode() if isinstance(data, bytes) else data


def _request(params: Any) -> Any:
    import binascii

    encoded = params.pop("body_base64", None)
    params["body"] = binascii.a2b_base64(encoded) if encoded else params["body"].encode()
    params["text"] = params["body"].decode(errors="replace")
    try:
        params["json"] = json.loads(params["text"], object_hook=Object)
    except (ValueError, RecursionError):
        params["json"] = None
    return params


def _response(result: Any) -> object:
    if result is None:
        return {"status": 204}
    is_response = isinstance(result, dict) and result and result.keys() <= {"status", "headers", "body"}
    response = dict(result) if is_response and isinstance(result.get("status", 200), int) else {"body": result}
    if isinstance(response.get("body"), bytes):
        response["body_base64"] = _base64(response.pop("body"))
    return response


def _route(declared: dict[str, Any]) -> Any:
    def register(function: Any) -> None:
        handler = _with_argument(function)
        _declare("routes", declared)
        name = f"{declared['method']} {declared['path']}"
        _handle("http", name, lambda params: _then(handler(_request(params)), _response))

    return _decorator(register)


def route(method: str, path: str, *, admin: bool = False) -> types.Decorator[types.HttpRequest, object]:
    """A route of the server, behind the login. Give `{status, headers, body}`, or only a body."""
    return _route({"method": method, "path": path, "admin": admin})  # type: ignore[no-any-return]


def webhook(path: str, method: str = "POST") -> types.Decorator[types.HttpRequest, object]:
    """A route with no login, which `permissions.webhooks` must list. Check its signature yourself."""
    return _route({"method": method, "path": path, "webhook": True})  # type: ignore[no-any-return]


def page(name: str, **options: Unpack[types.PageOptions]) -> None:
    """A page of the console."""
    _declare("pages", {"name": name, **options})


def channel(name: str, snapshot: Callable[..., object] | None = None, *, admin: bool = False) -> None:
    """A live channel, for `host.broadcast`. A new subscriber first gets what `snapshot` gives."""
    _declare("channels", {"name": name, "admin": admin, "snapshot": snapshot is not None})
    if snapshot is not None:
        _handle("snapshot", name, _with_argument(snapshot))


def define_point(
    name: str,
    *,
    reply: list[str] | None = None,
    schema: dict[str, Any] | None = None,
    on_failure: Literal["fail", "skip"] = "fail",
) -> None:
    """A point of the extension's own, for `host.dispatch`."""
    _declare("points", {"name": name, "reply": reply, "schema": schema, "on_failure": on_failure})


def define_event(name: str, schema: dict[str, Any] | None = None) -> None:
    """An event of the extension's own, for `host.emit`."""
    _declare("emits", {"name": name, "schema": schema})


class Chat:
    """A chat platform, named after the extension. Its methods but `receive` are decorators."""

    def __init__(self, *, max_chars: int) -> None:
        _check_in_time()
        _declaration["chat"] = {"max_chars": max_chars}

    def send(self, function: Callable[[types.ChatSend], T]) -> Callable[[types.ChatSend], T]:
        """Sends a reply. Give `{"retry": True}` if the platform cannot be reached just now."""
        unset = dict.fromkeys(["text", "reply_to", "image"])
        handler: Function = function
        _handle("chat_send", "", lambda params: handler(Object(unset, **params)))
        return function

    def poll(self, function: Callable[[], T]) -> Callable[[], T]:
        """Waits for news and passes it to `receive`. A server calls it again and again."""
        _declaration["chat"]["poll"] = True
        _handle("chat_poll", "", lambda _: _then(function(), lambda _: None))
        return function

    def download(self, function: Callable[[types.ChatDownload], bytes | Awaitable[bytes]]) -> Function:
        """Gives the bytes of a picture or a file."""
        _handle("chat_download", "", lambda params: _then(function(params), _base64))
        return function

    def quoted(self, function: Callable[[types.ChatQuoted], T]) -> Callable[[types.ChatQuoted], T]:
        """Gives a message that another one quotes."""
        _handle("chat_quoted", "", function)
        return function

    def receive(self, conversation: types.Conversation, **news: Unpack[types.ChatNews]) -> None:
        """Hands Tenon a `message`, a `poke` or a `recall`."""
        connect().call("chat_receive", {"conversation": conversation, **news})


def config(**defaults: object) -> Any:
    """The `[ext.NAME]` table. With defaults, an unknown key or another type is an error."""
    table = connect().start["config"] if "TENON_EXTENSION" in os.environ else {}
    for key, value in table.items() if defaults else ():
        if key not in defaults:
            raise ValueError(f"unknown key `{key}` in its settings, which are: {', '.join(defaults)}")
        kind = dict if isinstance(value, dict) else type(value)
        wanted = type(defaults[key])
        if defaults[key] is not None and kind is not wanted and (kind, wanted) != (int, float):
            raise TypeError(f"the setting `{key}` must be {wanted.__name__}, not {kind.__name__}")
    return Object({**defaults, **table})


class _Host:
    def __init__(self, call: Callable[[str, dict[str, Any]], Any]) -> None:
        self._call = call

    def __getattr__(self, method: str) -> Any:
        if method.startswith("_"):
            raise AttributeError(method)

        def call(*values: object, **params: object) -> Any:
            names = PARAMETERS.get(method, ())
            if len(values) > len(names):
                raise TypeError(f"`{method}` takes at most {len(names)} values without names")
            return self._call(method, dict(**dict(zip(names, values)), **params))

        return call


class _State:
    """Stored values, for the session, the user or the whole agent."""

    def get(self, key: str, default: object = None, *, scope: types.Scope = "session") -> Any:
        value = host.state_get(key, scope)
        return default if value is None else value

    def set(self, key: str, value: object, *, scope: types.Scope = "session") -> None:
        host.state_set(key, value, scope)

    def remove(self, key: str, *, scope: types.Scope = "session") -> None:
        host.state_remove(key, scope)

    def keys(self, *, scope: types.Scope = "session") -> list[str]:
        return host.state_keys(scope)

    def update(self, key: str, change: Callable[[Any], T], *, scope: types.Scope = "session") -> T:
        """Stores and gives `change(old value or None)`. It runs again if another writer came between."""
        while True:
            old = host.state_get(key, scope)
            # A copy, since `change` may work in place.
            new = change(json.loads(json.dumps(old), object_hook=Object))
            if host.state_swap(key, old, new, scope):
                return new


def _answer(method: str, params: Any) -> Any:
    handler = _handlers.get((method, params.get(HANDLER_KEYS.get(method, "name"), "")))
    if handler is None:
        raise LookupError(f"the extension has no handler for `{method}`")
    return handler(params)


def serve() -> None:
    """Serves until Tenon ends. Call it yourself only if your `command` is not `python3 FILE`."""
    global _is_serving
    if _is_serving:
        return
    _is_serving = True
    connection = connect()
    if _unapplied:
        return connection.fail(connection.start_id, "a decorator such as `on(…)` has no function: write `@` before it")
    if not _declaration:
        return connection.fail(connection.start_id, "it registers nothing: a handler needs a decorator such as `@on(…)`")
    connection.serve(_declaration, _answer, lambda name: _observers.get(name, []) + _observers.get("*", []))


if TYPE_CHECKING:
    on: types.On
    tool: types.Tool
    command: types.Command
    host: types.Host
    async_host: types.AsyncHost
else:
    on = _on
    tool = _named_decorator(_tool)
    command = _named_decorator(_command)
    host = _Host(lambda method, params: connect().call(method, params))
    async_host = _Host(lambda method, params: connect().call_async(method, params))
state = _State()
wake = host.wake
