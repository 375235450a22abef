import os
import threading

from tenon_sdk import config, on

SETTINGS = config()


@on(SETTINGS.point, timeout="50ms" if SETTINGS.how == "timeout" else None)
def fail():
    match SETTINGS.how:
        case "error":
            raise ValueError("boom")
        case "crash":
            os._exit(70)
        case "timeout":
            threading.Event().wait()
        case "unknown_key":
            return {"denny": "no"}
        case "wrong_type":
            return {SETTINGS.key: 7.5}
        case "not_an_object":
            return False
        case "last":
            return {"last": True}
