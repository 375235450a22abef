"""A point's event is named after it, as `ToolGate`, and its reply is `ToolGateReply`; an event is like `RunEndEvent`."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, overload

from typing_extensions import TypedDict, Unpack

from ._generated import *  # noqa: F403
from ._generated import Entry, Image, Incoming, Person, TimeLimit, ToolOptions

_F = TypeVar("_F", bound=Callable[..., Any])

class DeclaredEffects(TypedDict, total=False):
    """What a call would touch. Paths start from the run's folder."""

    reads: list[str]
    writes: list[str]
    hosts: list[str]
    open_network: bool
    preview: str
    revision: str

class Tool:
    @overload
    def __call__(self, function: _F, /) -> _F: ...
    @overload
    def __call__(
        self,
        name: str = ...,
        description: str = ...,
        *,
        effects: Callable[[Any], DeclaredEffects | Awaitable[DeclaredEffects]] = ...,
        **options: Unpack[ToolOptions],
    ) -> Callable[[_F], _F]: ...

class CommandResult(TypedDict, total=False):
    text: str
    """Shown to the user."""
    prompt: str
    """Sent as the user's next message."""

_C = TypeVar("_C", bound=Callable[..., CommandResult | str | int | None | Awaitable[CommandResult | str | int | None]])

class Command:
    @overload
    def __call__(self, function: _C, /) -> _C: ...
    @overload
    def __call__(self, name: str = ..., description: str = ..., *, timeout: TimeLimit = ...) -> Callable[[_C], _C]: ...

class Followed:
    session: str
    entries: list[Entry]

class Due:
    name: str
    due: int
    """Milliseconds since 1970."""

class Subscriber:
    channel: str
    user: str
    roles: list[str]

class HttpRequest:
    method: str
    path: str
    params: dict[str, str]
    query: str
    """What follows the `?`, undecoded."""
    headers: dict[str, str]
    body: bytes
    text: str
    json: Any
    """The body if that is JSON, and else None."""
    user: str
    roles: list[str]

class PageOptions(TypedDict, total=False):
    title: str
    category: str
    icon: str
    component: str
    module: str
    iframe: str
    admin: bool

class Conversation(TypedDict):
    bot: str
    id: str
    is_group: bool

class Poke(TypedDict):
    by: Person
    time: int

class ChatNews(TypedDict, total=False):
    message: Incoming
    poke: Poke
    recall: str

class ChatSend:
    conversation: Conversation
    text: str | None
    reply_to: str | None
    image: Image | None

class ChatDownload:
    conversation: Conversation
    source: str

class ChatQuoted:
    conversation: Conversation
    id: str
