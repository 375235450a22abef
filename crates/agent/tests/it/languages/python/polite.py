from tenon_sdk import on, state


@on("greeting")
def welcome(greeting):
    return {"text": f"{greeting.text} Welcome, {greeting.run.user}."}


@on("greeted")
async def remember(greeted):
    state.set("greeted", greeted.name, scope="agent")
