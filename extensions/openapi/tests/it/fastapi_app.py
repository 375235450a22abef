"""Prints its port, and serves until its stdin closes."""

import socket
import sys
import threading
from typing import Annotated

import uvicorn
from fastapi import Depends, FastAPI, Form, HTTPException, Query, UploadFile
from fastapi.security import APIKeyHeader
from pydantic import BaseModel

app = FastAPI()


class Tree(BaseModel):
    id: int
    name: str | None
    children: list["Tree"] = []


@app.put("/trees/{id}")
def save(
    id: int,
    tree: Tree,
    tag: Annotated[list[str], Query()],
    key: Annotated[str, Depends(APIKeyHeader(name="X-Key"))],
):
    return {"id": id, "tag": tag, "tree": tree, "key_fits": key == "secret/of K"}


@app.post("/login")
def log_in(user: Annotated[str, Form()]):
    return user


@app.post("/files")
def upload(file: UploadFile, note: Annotated[str, Form()]):
    return [file.filename, file.file.read().decode(), note]


@app.get("/missing")
def missing():
    raise HTTPException(404, "gone")


listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
threading.Thread(target=server.run, args=([listener],), daemon=True).start()
sys.stdin.read()
