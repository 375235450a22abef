from tenon_sdk import config, on

SETTINGS = config(mark="", priority=None, always=False, last=False)


@on("input", priority=SETTINGS.priority, always=SETTINGS.always)
def mark(message):
    return {"text": message.text + SETTINGS.mark, "last": SETTINGS.last or None}
