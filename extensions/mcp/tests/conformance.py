"""Runs the MCP conformance suite's client scenarios against the `tenon` binary.

    conformance.py suite TENON NODE PACKAGE REVISION   prints each scenario's result, as JSON
    conformance.py client TENON URL                    the suite's client: a user at a terminal
"""

import fcntl
import json
import os
import pty
import re
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SIOCSIFFLAGS = 0x8914
UP_AND_RUNNING = 0x41
BROWSER = """#!/bin/sh
exec curl --silent --location --noproxy '*' "$1"
"""
PROMPTS = ("[y/N] ", "[y/n] ", "Your answer: ", "Which one? ")
SAMPLES = {"number": 2, "integer": 2, "boolean": True, "object": {}, "array": []}


class User:
    def __init__(self, tenon: str, folder: Path, url: str, context: dict[str, Any]) -> None:
        oauth = {"clientMetadataUrl": "https://conformance-test.local/client-metadata.json"}
        oauth |= {key: context[key] for key in ("client_id", "client_secret") if key in context}
        if "client-credentials" in context.get("name", ""):
            oauth["grant"] = "client_credentials"
        entry = {"type": "http", "url": url, "oauth": oauth}
        (folder / ".mcp.json").write_text(json.dumps({"mcpServers": {"s": entry}}))
        browser = folder / "browser"
        browser.write_text(BROWSER)
        browser.chmod(0o700)
        self.tenon, self.folder = tenon, folder
        self.env = {"PATH": os.environ["PATH"], "BROWSER": str(browser)}
        self.env |= {"TENON_HOME": str(folder / "home"), "NO_COLOR": "1"}

    def once(self, args: list[str]) -> tuple[int, str, str]:
        """Agrees to each form, and leaves each field at its default if it has one."""
        keyboard, terminal = pty.openpty()
        command = [self.tenon, *args, "--trust"]
        with tempfile.TemporaryFile() as out:
            child = subprocess.Popen(
                command, cwd=self.folder, env=self.env, stdin=terminal, stdout=out, stderr=terminal
            )
            os.close(terminal)
            screen, answered = "", 0
            try:
                while piece := os.read(keyboard, 65536):
                    screen += piece.decode(errors="replace")
                    new = screen[answered:]
                    if args[0] == "tool" and new.endswith(PROMPTS) and "\n" in new:
                        os.write(keyboard, b"\n" if "; default " in new else b"y\n")
                        answered = len(screen)
            except OSError:
                pass  # The terminal has closed.
            os.close(keyboard)
            code = child.wait()
            out.seek(0)
            text = out.read().decode()
        print(args, code, text[:2000], screen, file=sys.stderr)
        return code, text, screen

    def run(self, *args: str) -> str:
        """Logs in when told to, and gives up when that has not helped twice."""
        for logins in range(3):
            _, text, screen = self.once(list(args))
            if "tenon mcp login" not in text + screen:
                return text
            if logins == 2 or self.once(["mcp", "login", "s"])[0] != 0:
                break
        sys.exit("access is refused")


def client(tenon: str, url: str) -> None:
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    with tempfile.TemporaryDirectory() as folder:
        user = User(tenon, Path(folder), url, context)
        tools = json.loads(user.run("tool", "list", "--json"))
        schemas = {t["name"]: t["parameters"] for t in tools if t["name"].startswith("mcp__s__")}
        given = {f"mcp__s__{c['name']}": c["arguments"] for c in context.get("toolCalls", [])}
        for name, schema in schemas.items():
            args = {
                key: SAMPLES.get(schema["properties"].get(key, {}).get("type"), "test")
                for key in schema.get("required", [])
            }
            if "schema" in args:  # The tool that wants to be shown the other's.
                args["schema"] = next(s for other, s in schemas.items() if other != name)
            user.run("tool", "call", name, json.dumps(given.get(name, args)), "--approve", "all")


def suite(tenon: str, node: str, package: str, revision: str) -> None:
    if [name for _, name in socket.if_nameindex() if is_up(name)] not in ([], ["lo"]):
        sys.exit("the suite listens on every interface: run this under `unshare -rn`")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", UP_AND_RUNNING))
    program = [node, f"{package}/dist/index.js"]
    listed = subprocess.check_output([*program, "list", "--client"], text=True)
    results = {}
    for name, revisions in re.findall(r"- (\S+) \[(.*)\]", listed):
        if revision in revisions.split(","):
            command = f"{sys.executable} {Path(__file__).resolve()} client {tenon}"
            args = ["client", "--command", command, "--scenario", name, "--timeout", "240000"]
            if Path(package, "requirements").exists():
                args += ["--spec-version", revision]
            ran = subprocess.run([*program, *args], capture_output=True, text=True, check=False)
            results[name] = ran.returncode == 0
            if ran.returncode != 0:
                print(f"== {name}\n{(ran.stdout + ran.stderr)[-6000:]}", file=sys.stderr)
    print(json.dumps(results))


def is_up(interface: str) -> bool:
    with socket.socket() as any_socket:
        request = struct.pack("16s24x", interface.encode())
        return bool(struct.unpack("16sH22x", fcntl.ioctl(any_socket, 0x8913, request))[1] & 1)


if __name__ == "__main__":
    if sys.argv[1] == "client":
        client(*sys.argv[2:])
    else:
        suite(*sys.argv[2:])
