import json

from tenon import Json, call, declare, serve, settings, tool

SETTINGS = settings(options={})
CALLS = {"type": "object", "properties": {"calls": {"type": "array"}}}

declare("points", "draft")
declare("emits", "probed")
declare("channels", "news")


def make_call(method: str, params: Json) -> Json:
    try:
        return call(method, **params)
    except RuntimeError as error:
        return str(error)


@tool("probe", "Makes calls.", parameters=CALLS, **SETTINGS["options"])
def probe(args: Json) -> Json:
    return {"content": json.dumps([make_call(*each) for each in args["calls"]])}


serve()
