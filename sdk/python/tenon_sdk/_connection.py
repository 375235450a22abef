"""JSON-RPC with Tenon, on the standard streams."""

from __future__ import annotations

import itertools
import json
import os
import sys
import threading
from collections import deque
from contextvars import ContextVar
from queue import SimpleQueue

from ._tables import SHAPES, SLOW
from ._workers import Workers, start_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    import asyncio
    from collections.abc import Awaitable, Callable
    from concurrent.futures import Future
    from typing import Any

    Function = Callable[[Any], Any]

LONGEST_LINE = 16 << 20
MOST_WAITING_EVENTS = 10_000
FAILED = -32000
SUSPENDED = -32003
QUESTIONS = ("confirm", "choose", "ask_text")

token: ContextVar[str | None] = ContextVar("token", default=None)
# The questions that the request being served has begun with `async_host`, and not awaited.
unawaited: ContextVar[list[str]] = ContextVar("unawaited")


class HostError(Exception):
    """Tenon refused a callback. `code` is the protocol's."""

    def __init__(self, message: str, code: int = FAILED) -> None:
        super().__init__(message)
        self.code = code


class Suspended(BaseException):
    """Ends a handler whose question waits for a person. `except Exception` does not catch it."""


class Object(dict):  # type: ignore[type-arg]
    """A JSON object whose keys are also attributes. A misspelt one fails, so that no guard passes by it."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        key = name[:-1] if name.endswith("_") else name
        if key in self:
            return self[key]
        for required, optional in SHAPES:
            if key in optional.split() and set(required.split()) == self.keys() - optional.split():
                return None
        raise AttributeError(f"there is no field `{name}`, only: {', '.join(self)}")


def describe(error: BaseException) -> str:
    """Logs the traceback, and gives one line with the last place in the extension's own code."""
    import traceback

    traceback.print_exception(type(error), error, error.__traceback__)
    libraries = (os.path.dirname(os.path.dirname(__file__)) + os.sep, os.path.dirname(os.__file__), "<")
    frames = traceback.extract_tb(error.__traceback__)
    own = [it for it in frames if not it.filename.startswith(libraries) and "site-packages" not in it.filename]
    place = f" ({os.path.basename(own[-1].filename)}:{own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


class Connection:
    def __init__(self) -> None:
        # Tenon's streams move aside, so that neither `print` nor a child process can disturb them.
        self._input = open(os.dup(0), "rb")
        self._output = open(os.dup(1), "wb")
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        self._decode = json.JSONDecoder(object_hook=Object).decode
        self._encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
        self._lock = threading.RLock()
        self._workers = Workers(self._read_message)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._loop_thread: threading.Thread | None = None
        self._ids = itertools.count()
        self._callbacks: dict[int, Function] = {}
        self._requests: dict[int, Future[None] | None] = {}
        self._cancelled: set[int] = set()
        self._events: deque[Any] = deque()
        self._pings: list[int] = []
        self._is_closed = False
        first = self._decode(self._input.readline().decode() or sys.exit("only Tenon can start an extension"))
        self.start_id: int = first["id"]
        self.start: Any = first["params"]

    def serve(self, declaration: object, answer: Callable[[str, Any], Any], observers: Function) -> None:
        """`answer` gives a request's result or an awaitable of it; `observers`, an event's handlers."""
        self._answer = answer
        self._observers = observers
        try:
            self._send({"id": self.start_id, "result": declaration})
        except (TypeError, ValueError) as error:
            return self.fail(self.start_id, describe(error))
        self._workers.run()

    def fail(self, request: int, why: str) -> None:
        self._send({"id": request, "error": {"code": FAILED, "message": why[:100_000]}})

    def call(self, method: str, params: dict[str, Any]) -> Any:
        is_slow = method in SLOW
        if is_slow and threading.current_thread() is self._loop_thread:
            raise RuntimeError(f"this would hold up every async handler: use `await async_host.{method}(…)`")
        answer: SimpleQueue[Any] = SimpleQueue()
        self._ask(method, params, answer.put)
        self._workers.keep_reading(is_slow=is_slow)
        return _result_of(answer.get())

    def call_async(self, method: str, params: dict[str, Any]) -> Awaitable[Any]:
        questions = unawaited.get([]) if method in QUESTIONS else []
        questions.append(method)

        async def call() -> Any:
            questions.remove(method)
            return await self._call_async(method, params)

        return call()

    async def _call_async(self, method: str, params: dict[str, Any]) -> Any:
        import asyncio
        from concurrent.futures import Future

        answer: Future[Any] = Future()
        # A future that is running cannot be cancelled, so the reader can always settle it.
        answer.set_running_or_notify_cancel()
        self._ask(method, params, answer.set_result)
        self._workers.keep_reading(is_slow=method in SLOW)
        return _result_of(await asyncio.wrap_future(answer))

    def run_unanswered(self, work: str, handler: Function, argument: object) -> None:
        """Runs a handler that has no request to fail, to its end."""
        try:
            result = handler(argument)
            if hasattr(result, "__await__"):
                self._workers.keep_reading(is_slow=threading.current_thread() is threading.main_thread())
                error = self._spawn(_error_of(result)).result()
                if error:
                    raise error
        except BaseException as error:
            self._send({"method": "report_failure", "params": {"work": work, "message": describe(error)[:8000]}})

    def _ask(self, method: str, params: dict[str, Any], deliver: Function) -> None:
        number = next(self._ids)
        with self._lock:
            if self._is_closed:
                raise HostError("Tenon has ended")
            self._callbacks[number] = deliver
        try:
            self._send({"id": number, "method": method, "params": {**params, "token": token.get()}})
        except BaseException:
            self._callbacks.pop(number, None)
            raise

    def _send(self, message: dict[str, Any]) -> None:
        message["jsonrpc"] = "2.0"
        line = self._encode(message).encode(errors="replace")
        if len(line) > LONGEST_LINE:
            raise ValueError(f"it is over {LONGEST_LINE >> 20} MiB as JSON")
        with self._lock:
            self._output.write(line + b"\n")
            self._output.flush()

    def _read_message(self) -> bool:
        line = self._input.readline()
        if not line.endswith(b"\n"):
            with self._lock:
                self._is_closed = True
            while self._callbacks:
                self._callbacks.popitem()[1]({"error": {"code": FAILED, "message": "Tenon has ended"}})
            return False
        message = self._decode(line.decode())
        method = message.get("method")
        if method is None:
            self._callbacks.pop(message["id"])(message)
        elif method == "event":
            self._queue_event(message["params"])
        elif method == "cancel":
            self._cancel(message["params"]["id"])
        elif method == "ping":
            self._pings.append(message["id"])
            self._answer_pings()
        elif "id" in message:
            self._requests[message["id"]] = None
            # It waits for news by design, so it never gets the main thread.
            start = start_thread if method == "chat_poll" else self._workers.submit
            start(lambda: self._serve_request(message["id"], method, message["params"]))
        return True

    def _serve_request(self, request: int, method: str, params: Any) -> None:
        token.set(params.get("token"))
        unawaited.set([])
        try:
            result = None if request in self._cancelled else self._answer(method, params)
            if hasattr(result, "__await__"):
                return self._finish_later(request, result)
            self._succeed(request, result)
        except BaseException as error:
            self._fail_with(request, error)
        self._forget(request)

    def _finish_later(self, request: int, result: Any) -> None:
        async def finish() -> None:
            try:
                self._succeed(request, await result)
            except BaseException as error:
                self._fail_with(request, error)

        with self._lock:
            task = self._requests[request] = self._spawn(finish())
        # By way of the loop, so that one which is stuck answers no ping.
        task.add_done_callback(lambda _: self._started_loop().call_soon_threadsafe(self._forget, request))

    def _succeed(self, request: int, result: object) -> None:
        # A coroutine is truthy, so it would pass for a yes.
        if unawaited.get():
            raise RuntimeError("it ended before its question was answered: write `await`")
        self._send({"id": request, "result": result})

    def _fail_with(self, request: int, error: BaseException) -> None:
        is_expected = isinstance(error, Suspended) or type(error).__name__ == "CancelledError"
        self.fail(request, type(error).__name__ if is_expected else describe(error))

    def _cancel(self, request: int) -> None:
        with self._lock:
            if request in self._requests:
                self._cancelled.add(request)
            task = self._requests.get(request)
        if task:
            task.cancel()

    def _forget(self, request: int) -> None:
        with self._lock:
            del self._requests[request]
            self._cancelled.discard(request)
            self._answer_pings()

    def _answer_pings(self) -> None:
        """Tenon pings to wait for its events, and after a cancel, to restart a process that is stuck."""
        with self._lock:
            while self._pings and not self._events and not self._cancelled:
                self._send({"id": self._pings.pop(), "result": None})

    def _queue_event(self, params: Any) -> None:
        with self._lock:
            if len(self._events) < MOST_WAITING_EVENTS:
                self._events.append(params)
            elif self._events[-1]["name"] == "missed":
                self._events[-1]["event"]["count"] += 1
            else:
                self._events.append({"name": "missed", "event": Object(type="missed", count=1, run=None)})
            if len(self._events) == 1:
                self._workers.submit(lambda: self._serve_events())

    def _serve_events(self) -> None:
        """One at a time, in order. Each stays in the queue while it is served."""
        while True:
            params = self._events[0]
            token.set(params.get("token"))
            for handler in self._observers(params["name"]):
                self.run_unanswered(params["name"], handler, params["event"])
            with self._lock:
                self._events.popleft()
                if not self._events:
                    return self._answer_pings()

    def _spawn(self, coroutine: Any) -> Future[Any]:
        import asyncio

        return asyncio.run_coroutine_threadsafe(coroutine, self._started_loop())

    def _started_loop(self) -> asyncio.AbstractEventLoop:
        """All async handlers share one loop, which starts with the first."""
        import asyncio

        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                self._loop_thread = threading.Thread(target=self._loop.run_forever, daemon=True)
                self._loop_thread.start()
            return self._loop


async def _error_of(work: Awaitable[object]) -> BaseException | None:
    """Left to the loop, a `SystemExit` would stop it for every handler."""
    try:
        await work
    except BaseException as error:
        return error
    return None


def _result_of(answer: Any) -> Any:
    error = answer.get("error")
    if error is None:
        return answer["result"]
    raise Suspended() if error["code"] == SUSPENDED else HostError(error["message"], error["code"])


_connection: Connection | None = None


def connect() -> Connection:
    """Importing the package touches no stream, so an extension's functions can be tested alone."""
    global _connection
    if _connection is None:
        if "TENON_EXTENSION" not in os.environ:
            raise HostError("only Tenon can start an extension: try `tenon ext check FILE`")
        _connection = Connection()
    return _connection
