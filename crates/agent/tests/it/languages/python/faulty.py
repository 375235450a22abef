import os
import threading

from tenon import Json, config, hook, serve


@hook(config["point"], timeout="50ms" if config["how"] == "timeout" else None)
def fail(_: Json) -> Json:
    match config["how"]:
        case "error":
            raise ValueError("boom")
        case "crash":
            os._exit(70)
        case "timeout":
            threading.Event().wait()
        case "unknown_key":
            return {"denny": "no"}
        case "wrong_type":
            return {config["key"]: 7.5}
        case "not_an_object":
            return False
        case "last":
            return {"last": True}


serve()
