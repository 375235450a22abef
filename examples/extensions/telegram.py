# /// script
# [tool.tenon]
# permissions.network = ["api.telegram.org:443"]
# config_keys.secrets = ["token"]
# ///
"""Answers on Telegram, in `tenon serve`. Set `token` under [ext.telegram] to the one from @BotFather."""

import base64
import functools
import json
import re
import secrets
import time
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from tenon_sdk import Chat, config

API = "https://api.telegram.org"
TOKEN = config(token="").token
LARGEST_FILE = 10 << 20
# Telegram takes 4096, and may count an emoji as two.
chat = Chat(max_chars=2048)
offset = 0


def call(method: str, photo: bytes = b"", **params: Any) -> Any:
    if not re.fullmatch(r"\d+:[\w-]+", TOKEN):
        raise ValueError("set `token` under [ext.telegram] to the bot's token")
    kind, body = "application/json", json.dumps(params).encode()
    if photo:
        mark = secrets.token_hex()
        part = f"--{mark}\r\nContent-Disposition: form-data; name="
        head = f'{part}"chat_id"\r\n\r\n{params["chat_id"]}\r\n{part}"photo"; filename="photo"\r\n\r\n'
        kind, body = f"multipart/form-data; boundary={mark}", head.encode() + photo + f"\r\n--{mark}--\r\n".encode()
    with urlopen(Request(f"{API}/bot{TOKEN}/{method}", body, {"Content-Type": kind}), timeout=40) as answer:
        return json.load(answer)["result"]


@functools.cache
def me() -> Any:
    return call("getMe")


def content(message: Any) -> Any:
    # Those who write in a chat's name share one fake `from`.
    sender = message.get("sender_chat") or message["from"]
    found = {"sender": {"id": str(sender["id"]), "name": sender.get("title") or sender["first_name"]}}
    text = message.get("text") or message.get("caption", "")
    said = {"shared": [text]} if "forward_origin" in message else {"text": text}
    images = [size["file_id"] for size in message.get("photo", [])[-1:]]
    files = [message["document"]] if "document" in message else []
    files = [{"name": it.get("file_name", "file"), "source": it["file_id"]} for it in files]
    return {**found, **said, "images": images, "files": files}


@chat.poll
def poll() -> None:
    global offset
    bot = me()
    for update in call("getUpdates", offset=offset, timeout=25, allowed_updates=["message"]):
        offset = update["update_id"] + 1
        message = update.get("message", {})
        if not message.keys() & {"text", "photo", "document"}:
            continue
        new: Any = {**content(message), "id": str(message["message_id"]), "time": message["date"]}
        new["text"], mentions = re.subn(rf"(?i)@{bot['username']}(?![a-z0-9_])", "", new.get("text", ""))
        if "reply_to_message" in message:
            new["quoted"] = content(message["reply_to_message"])
            mentions += new["quoted"]["sender"]["id"] == str(bot["id"])
        new["mentions_bot"] = mentions > 0
        where = message["chat"]
        chat.receive({"bot": str(bot["id"]), "id": str(where["id"]), "is_group": where["type"] != "private"}, message=new)


@chat.send
def send(reply: Any) -> Any:
    to = int(reply.conversation.id)
    try:
        if reply.get("image"):
            call("sendPhoto", base64.b64decode(reply.image.data), chat_id=to)
        elif reply.reply_to:
            quote = {"message_id": int(reply.reply_to), "allow_sending_without_reply": True}
            call("sendMessage", chat_id=to, text=reply.text, reply_parameters=quote)
        else:
            call("sendMessage", chat_id=to, text=reply.text)
    except HTTPError as error:
        if error.code == 429:
            time.sleep(min(json.load(error).get("parameters", {}).get("retry_after", 0), 15))
        elif error.code < 500:
            raise RuntimeError(json.load(error)["description"]) from None
        return {"retry": True}
    except URLError:
        return {"retry": True}
    return None


@chat.download
def download(wanted: Any) -> bytes:
    file = call("getFile", file_id=wanted.source)
    with urlopen(f"{API}/file/bot{TOKEN}/{file['file_path']}", timeout=40) as answer:
        data: bytes = answer.read(LARGEST_FILE + 1)
    if len(data) > LARGEST_FILE:
        raise ValueError("the file is over 10 MiB")
    return data
