from tenon import Json, config, hook, serve


@hook("input", priority=config.get("priority"), always=config.get("always"))
def mark(message: Json) -> Json:
    return {"text": message["text"] + config["mark"], "last": config.get("last")}


serve()
