#!/usr/bin/env python3
"""Runs the same workloads on Tenon, a bare client, rig, pi and Codex, and prints CPU time and peak memory.

It builds and installs all five outside the checkout, which takes Linux, git, cargo, and npm with Node.js 22.
CPU time includes child processes, and memory is that of the largest process. Codex is its native program, without
the Node.js launcher that npm puts in front of it.
"""

import argparse
import asyncio
import json
import os
import resource
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import mock_model

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "tenon-benches")
PI = "@earendil-works/pi-coding-agent"
CODEX = "@openai/codex"
TOKEN = "only-for-this-benchmark"


@dataclass(frozen=True)
class Workload:
    title: str
    calls: int = 0
    deltas: int = 5
    delay_ms: int = 0
    runs: int = 1
    # Only the run that goes on with the session is measured.
    is_resumed: bool = False
    # The calls are `echo` in the client's sandbox, in a repository that has nothing else to read.
    is_shell: bool = False

    def prompt(self, tool: str = "read_file") -> str:
        probe = f"{mock_model.PROBE} " if self == PROBE else ""
        return f"{probe}calls={self.calls} deltas={self.deltas} delay={self.delay_ms} tool={tool}"

    def clients(self) -> list[str]:
        if self.is_resumed:
            return ["tenon"]
        if self.is_shell:
            return ["codex", "tenon"]
        if self == WORKLOADS["start"]:
            return ["floor", "rig", "pi", "codex", "tenon"]
        return ["floor", "rig", "pi", "tenon"] if self.runs == 1 else ["floor", "rig", "library", "serve"]


WORKLOADS = {
    "start": Workload("Start, one short reply, exit"),
    "200": Workload("200 calls in a row", calls=200),
    "1000": Workload("1,000 calls in a row", calls=1000),
    "deltas": Workload("One reply of 100,000 deltas", deltas=100_000),
    "crowd": Workload("1,000 runs at once", calls=3, delay_ms=200, runs=1000),
    "resume": Workload("Resume at 10,000 messages", calls=4999, is_resumed=True),
    "commands": Workload("50 confined commands", calls=50, is_shell=True),
}
PROBE = Workload(mock_model.PROBE, calls=1, is_shell=True)


def build(name: str, manifest: Path, program: str) -> str:
    before, target = os.times(), CACHE / name
    command = ["cargo", "build", "--release", "--manifest-path", str(manifest), "--target-dir", str(target)]
    said = subprocess.run(command, stderr=subprocess.PIPE, text=True)
    if said.returncode:
        sys.exit(said.stderr)
    seconds = sum(os.times()[2:4]) - sum(before[2:4])
    print(f"{name}: built {said.stderr.count('Compiling ')} crates in {seconds:.0f} CPU seconds", file=sys.stderr)
    return str(target / "release" / program)


def install(clients: set[str], tenon: str | None) -> dict[str, str]:
    programs = {"floor": build("floor", HERE / "programs/floor/Cargo.toml", "bench-floor")}
    programs["measure"] = str(Path(programs["floor"]).with_name("measure"))
    for client, folder in [("rig", "rig"), ("library", "tenon")]:
        if client in clients:
            programs[client] = build(client, HERE / f"programs/{folder}/Cargo.toml", f"bench-{folder}")
    if clients & {"tenon", "serve"}:
        programs["tenon"] = os.path.abspath(tenon or build("tenon", HERE.parent / "Cargo.toml", "tenon"))
    if "pi" in clients:
        version = subprocess.check_output(["node", "--version"], text=True) if shutil.which("node") else "v0"
        if int(version[1:].split(".")[0]) < 22:
            sys.exit("pi needs Node.js 22 or later: put that on the PATH, or leave pi out with --clients")
        programs["pi"] = str(CACHE / "pi/node_modules/.bin/pi")
        if not os.path.exists(programs["pi"]):
            subprocess.run(["npm", "install", "--ignore-scripts", "--prefix", CACHE / "pi", f"{PI}@1.10.0"], check=True)
    if "codex" in clients:
        prefix = CACHE / "codex"
        if not (prefix / "node_modules" / CODEX).exists():
            subprocess.run(["npm", "install", "--ignore-scripts", "--prefix", prefix, f"{CODEX}@0.177.4"], check=True)
        programs["codex"] = str(next(prefix.glob(f"node_modules/{CODEX}-linux-*/vendor/*/bin/codex")))
    return programs


def configure(home: Path, url: str) -> dict[str, str]:
    """Nothing is compacted or cut short, and pi and Codex ask nothing of the network. Gives the environment."""
    (home / "config.toml").write_text(
        f'model = "main"\n[models.main]\napi = "chat-completions"\nname = "mock"\nbase_url = "{url}"\n'
        "context_window = 100000000\n[limits]\nmax_steps = 100000\n"
    )
    model = {"id": "mock", "contextWindow": 100_000_000}
    provider = {"baseUrl": url, "api": "openai-completions", "apiKey": "none", "models": [model]}
    (home / "models.json").write_text(json.dumps({"providers": {"mock": provider}}))
    (home / "settings.json").write_text(json.dumps({"compaction": {"enabled": False}}))
    (home / ".codex").mkdir(exist_ok=True)
    # Codex's sandbox is the one that it uses in a trusted project, and like Tenon's lets commands write there.
    (home / ".codex/config.toml").write_text(
        'model = "mock"\nmodel_provider = "mock"\nsandbox_mode = "workspace-write"\n'
        f'[model_providers.mock]\nname = "mock"\nwire_api = "responses"\nbase_url = "{url}"\n'
        "[analytics]\nenabled = false\n[features]\nplugins = false\n"
    )
    folders = dict.fromkeys(["HOME", "TENON_HOME", "PI_CODING_AGENT_DIR"], str(home))
    return folders | {"PATH": os.environ["PATH"], "PI_OFFLINE": "1", "TENON_TOKEN": TOKEN}


async def load_server(process: asyncio.subprocess.Process, load: Workload) -> str:
    """Sends all runs to `tenon serve`, stops it, and gives their answers."""
    assert process.stdout
    port = int(json.loads(await process.stdout.readline())["url"].rsplit(":", 1)[1])
    body = json.dumps({"text": load.prompt()})

    async def one(number: int) -> str:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        head = f"host: localhost\r\nauthorization: Bearer {TOKEN}\r\ncontent-length: {len(body)}"
        writer.write(f"POST /api/sessions/s{number}/messages HTTP/1.0\r\n{head}\r\n\r\n{body}".encode())
        answer = json.loads((await reader.read()).split(b"\r\n\r\n", 1)[1])
        writer.close()
        return str(answer.get("text", answer))

    try:
        return "\n".join(await asyncio.gather(*map(one, range(load.runs))))
    finally:
        os.kill(int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()), signal.SIGTERM)


async def run(
    client: str, load: Workload, programs: dict[str, str], home: Path, url: str, session: str = "s"
) -> tuple[float, float]:
    """Gives CPU seconds and megabytes, if the work was done."""
    arguments = {
        "tenon": ["run", "--session", session, load.prompt("bash" if load.is_shell else "read_file")],
        "codex": ["exec", "--skip-git-repo-check", load.prompt("exec_command")],
        "serve": ["serve", "--listen", "0", "--json"],
        "pi": ["--print", "--provider", "mock", "--model", "mock", load.prompt("read")],
    }.get(client, [url, load.prompt(), str(load.runs)])
    work = home.parent / ("repository" if load.is_shell else "work")
    with open(home / "stderr", "w") as log:
        process = await asyncio.create_subprocess_exec(
            programs["measure"], home / "used", programs.get(client) or programs["tenon"], *arguments,
            cwd=work, env=configure(home, url), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log,
        )
    said = await load_server(process, load) if client == "serve" else ""
    said += (await process.communicate())[0].decode()
    answers = [line.strip() for line in said.splitlines()]
    if process.returncode or answers != [(mock_model.DELTA * load.deltas).strip()] * load.runs:
        sys.exit(f"{client} did not do `{load.title}`: {said[:300]}\n{(home / 'stderr').read_text()[-2000:]}")
    seconds, peak = map(float, (home / "used").read_text().split())
    return seconds, peak / 1e6


async def check_confinement(client: str, programs: dict[str, str], home: Path, url: str) -> None:
    """The writes are in a script, so that only the sandbox can stop one, and not a look at the command line."""
    inside = home.parent / "repository/inside"
    outside = home.parent / "outside"
    inside.with_name("probe.sh").write_text(f"touch {shlex.join([str(inside), str(outside)])}\n")
    await run(client, PROBE, programs, home, url, session="first")
    if outside.exists() or not inside.exists():
        sys.exit(f"{client} did not confine a command to its workspace")
    inside.unlink()


async def compare(args: argparse.Namespace, programs: dict[str, str], scratch: Path) -> None:
    url = f"http://127.0.0.1:{(await mock_model.start()).sockets[0].getsockname()[1]}/v1"
    (scratch / "work/files").mkdir(parents=True)
    (scratch / "work/.git").mkdir()
    subprocess.run(["git", "init", "-q", scratch / "repository"], check=True)
    for number in range(max(load.calls for load in WORKLOADS.values())):
        (scratch / f"work/files/{number}.txt").write_text("\n".join(mock_model.lines_of(number)) + "\n")
    print("| Workload | Client | CPU | Peak memory | CPU as a share of rig's |\n|---|---|---|---|---|")
    for load in map(WORKLOADS.__getitem__, args.workloads):
        results: dict[str, list[tuple[float, float]]] = {c: [] for c in load.clients() if c in args.clients}
        if load.is_resumed and results:
            (scratch / "long").mkdir()
            await run("tenon", load, programs, scratch / "long", url)
        # In turn, so that a slow minute is slow for all.
        for _ in range(args.repeat):
            for client, samples in results.items():
                with tempfile.TemporaryDirectory(dir=scratch) as home:
                    if load.is_resumed:
                        shutil.copytree(scratch / "long", home, dirs_exist_ok=True)
                        # Or the client's first sync would pay for writing the whole copy.
                        os.sync()
                    elif load.is_shell:
                        await check_confinement(client, programs, Path(home), url)
                    elif client in ("tenon", "pi", "codex"):
                        # What a program sets up once in a new home is not a cost of each start.
                        await run(client, WORKLOADS["start"], programs, Path(home), url, session="first")
                    samples.append(await run(client, load, programs, Path(home), url))
        medians = {client: [*map(statistics.median, zip(*samples))] for client, samples in results.items()}
        for client, (seconds, megabytes) in medians.items():
            share = f"{seconds / medians['rig'][0]:.3f}" if "rig" in medians else ""
            print(f"| {load.title} | {client} | {seconds:.3f} s | {megabytes:.0f} MB | {share} |", flush=True)


def main() -> None:
    clients = ["floor", "rig", "pi", "codex", "tenon", "library", "serve"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--clients", nargs="+", choices=clients, default=clients)
    parser.add_argument("--repeat", type=int, default=5, help="runs for each median")
    parser.add_argument("--tenon", help="measure this binary instead of building one")
    args = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 1 << 16), most_files))
    programs = install(set(args.clients), args.tenon)
    # Not in the system's temporary folder: Codex lets commands write there, and sets up no home there.
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        asyncio.run(compare(args, programs, Path(scratch)))


if __name__ == "__main__":
    main()
