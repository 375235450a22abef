from tenon import Json, call, event, hook, serve


@hook("greeting")
def welcome(greeting: Json) -> Json:
    return {"text": f"{greeting['text']} Welcome, {greeting['run']['user']}."}


@event("greeted")
def remember(greeted: Json) -> None:
    call("state_set", scope="agent", key="greeted", value=greeted["name"])


serve()
