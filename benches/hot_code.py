#!/usr/bin/env python3
"""Writes crates/cli/hot-code.txt, which the linker keeps together: benches/hot_code.py PROGRAM

It needs valgrind, nm, and a release build with symbols (CARGO_PROFILE_RELEASE_STRIP=false). A list that is
out of date only costs memory, so once for each release is enough.
"""

import asyncio
import os
import re
import subprocess
import sys
import tempfile
from bisect import bisect_left
from itertools import accumulate
from pathlib import Path

import mock_model

ROOT = Path(__file__).resolve().parent.parent
HEADING = "# The starts of the symbols that a short run executes. benches/hot_code.py writes this file.\n"
# How many bytes of other code a line may take in, to be shorter and to stand for more functions.
SLACK = 512


class Functions:
    """The program's functions, sorted by name."""

    def __init__(self, program: str) -> None:
        listed = subprocess.check_output(["nm", "--print-size", "--defined-only", program], text=True)
        found = sorted((name, int(size, 16)) for size, name in re.findall(r"^\w+ (\w+) [tT] (.+)", listed, re.MULTILINE))
        self.names = [name for name, _ in found]
        self.bytes_before = [0, *accumulate(size for _, size in found)]

    def bytes_under(self, prefix: str) -> int:
        first = bisect_left(self.names, prefix)
        end = bisect_left(self.names, prefix + "\x7f")
        return self.bytes_before[end] - self.bytes_before[first]

    def prefix_for(self, symbol: str) -> str:
        """The shortest start of `symbol` that takes in little more than its namesakes do."""
        # The hash at its end changes with the compiler and with Tenon's version.
        name = re.sub(r"(?<=17h)[0-9a-f]{16}E.*", "", symbol)
        most = self.bytes_under(name) + SLACK
        starts = (name[:length] for length in range(1, len(name) + 1))
        return next(start for start in starts if self.bytes_under(start) <= most)


async def executed_symbols(program: str, scratch: Path) -> set[str]:
    port = (await mock_model.start()).sockets[0].getsockname()[1]
    for folder in ["home", "work/.git", "work/files"]:
        (scratch / folder).mkdir(parents=True)
    (scratch / "work/files/0.txt").write_text("\n".join(mock_model.lines_of(0)) + "\n")
    (scratch / "home/config.toml").write_text(
        'model = "main"\n[models.main]\napi = "chat-completions"\nname = "mock"\n'
        f'base_url = "http://127.0.0.1:{port}/v1"\ncontext_window = 100000\n'
    )
    profile = scratch / "profile"
    valgrind = await asyncio.create_subprocess_exec(
        "valgrind", "--quiet", "--tool=callgrind", "--demangle=no", "--compress-strings=no",
        f"--callgrind-out-file={profile}", program, "run", "calls=1 deltas=5 delay=0 tool=read_file",
        cwd=scratch / "work", stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
        env={"PATH": os.environ["PATH"], "HOME": str(scratch / "home"), "TENON_HOME": str(scratch / "home")},
    )
    _, said = await valgrind.communicate()
    if valgrind.returncode:
        sys.exit(said.decode())
    return set(re.findall(r"^fn=(_ZN[\w.$]+)", profile.read_text(), re.MULTILINE))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        symbols = asyncio.run(executed_symbols(os.path.abspath(sys.argv[1]), Path(scratch)))
    if not symbols:
        sys.exit("the program has no symbols: build it with CARGO_PROFILE_RELEASE_STRIP=false")
    prefixes: list[str] = []
    for prefix in sorted(set(map(Functions(sys.argv[1]).prefix_for, symbols))):
        if not prefixes or not prefix.startswith(prefixes[-1]):
            prefixes.append(prefix)
    (ROOT / "crates/cli/hot-code.txt").write_text(HEADING + "\n".join(prefixes) + "\n")


if __name__ == "__main__":
    main()
