"""A tool's JSON Schema, from its function's annotations. `inspect` and `typing` load too slowly."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PLAIN = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
    list: "array",
    dict: "object",
}
TAKES_ANY_KEYWORD = 0x08


def unwrapped(function: Any) -> Any:
    """The function under any decorators that use `functools.wraps`."""
    return unwrapped(function.__wrapped__) if hasattr(function, "__wrapped__") else function


def parameters_of(function: Any) -> dict[str, Any]:
    function = unwrapped(function)
    code = function.__code__
    positional = code.co_varnames[: code.co_argcount]
    defaults = dict(zip(reversed(positional), reversed(function.__defaults__ or ())))
    defaults.update(function.__kwdefaults__ or {})
    first = 1 if hasattr(function, "__self__") else 0
    properties = {}
    for name in code.co_varnames[first : code.co_argcount + code.co_kwonlyargcount]:
        try:
            properties[name] = _schema_of(function.__annotations__.get(name, object), function.__globals__)
        except TypeError as error:
            raise TypeError(f"`{name}` of `{function.__name__}`: {error}") from None
        if isinstance(defaults.get(name), (str, int, float)):
            properties[name]["default"] = defaults[name]
    return {
        "type": "object",
        "properties": properties,
        "required": [name for name in properties if name not in defaults],
        "additionalProperties": bool(code.co_flags & TAKES_ANY_KEYWORD),
    }


def _schema_of(hint: Any, names: dict[str, Any]) -> dict[str, Any]:
    hint = getattr(hint, "__forward_arg__", hint)
    if isinstance(hint, str):
        return _schema_of(eval(hint, names), names)
    origin = getattr(hint, "__origin__", None)
    arguments = getattr(hint, "__args__", ())
    if hasattr(hint, "__metadata__"):
        texts = [note for note in hint.__metadata__ if isinstance(note, str)]
        return {**_schema_of(origin, names), **({"description": " ".join(texts)} if texts else {})}
    if hint is object or str(hint) == "typing.Any":
        return {}
    if str(origin) == "typing.Literal":
        kinds = {PLAIN[type(value)] for value in arguments}
        return {"enum": list(arguments), **({"type": kinds.pop()} if len(kinds) == 1 else {})}
    if str(origin) == "typing.Union" or type(hint).__name__ in ("UnionType", "Union"):
        return {"anyOf": [_schema_of(argument, names) for argument in arguments]}
    if origin is list and arguments:
        return {"type": "array", "items": _schema_of(arguments[0], names)}
    if origin is dict and arguments:
        return {"type": "object", "additionalProperties": _schema_of(arguments[1], names)}
    if hasattr(hint, "__required_keys__"):
        from typing import get_type_hints

        fields = {key: _schema_of(field, names) for key, field in get_type_hints(hint).items()}
        return {"type": "object", "properties": fields, "required": sorted(hint.__required_keys__)}
    if (origin or hint) in PLAIN:
        return {"type": PLAIN[origin or hint]}
    raise TypeError(
        f"{hint} is not a JSON type: use str, int, float, bool, list, dict, Literal, TypedDict "
        "or a union of them, or give a schema as `parameters`"
    )
