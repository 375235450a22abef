"""Cases of features.py about files and the shell: undo, edits, documents, the sandbox and long results."""

import random
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import sample_files
from extensions import put, words
from trial import Call, Case, Mock, Trial, bash, check, read

UNDO = "/api/ext/undo/sessions/s"
LONG_TOOL = """
tool("long", "Pads a text.", #{ type: "object" }, |args| { let text = args.text; text.pad(2000, "."); text });
"""


def changed_files(trial: Trial, count: int) -> None:
    for number in range(count):
        put(trial.work / f"src/{number // 20}/{number}.txt", f"Old {number}\n" + "The same.\n" * 30)
    last = f"src/{(count - 1) // 20}/{count - 1}.txt"
    with trial.timed("Files that a command changes: the run"):
        trial.expect("Changed", [bash("find src -type f -exec sed -i s/Old/New/ {} + && echo Changed")])
    with trial.timed("Files that a command changes: diff"):
        said = trial.either("diff", f"{UNDO}/changes")
        check("+New 0" in said, said)
    with trial.timed("Files that a command changes: undo"):
        said = trial.either("undo", f"{UNDO}/undo", {})
    check((trial.work / last).read_text().startswith("Old"), said)


def changed_lines(trial: Trial, count: int) -> None:
    # Lines that only move are the hardest for a diff.
    lines = [f"Line {number}\n" for number in range(count)]
    put(trial.work / "a.txt", "".join(random.Random(1).sample(lines, count)))
    trial.expect("Sorted", [bash("sort -o a.txt a.txt && echo Sorted")])
    with trial.timed("Lines of a file that is sorted: diff"):
        said = trial.either("diff", f"{UNDO}/changes")
        check("-Line" in said, said)


def rewritten_files(trial: Trial, count: int) -> None:
    for number in range(count):
        put(trial.work / f"{number}.txt", "".join(f"Line {line}\n" for line in range(3000)))
    trial.expect("Indented", [bash("sed -i 's/^/  /' *.txt && echo Indented")])
    with trial.timed("Files of 3,000 lines that are indented: diff"):
        said = trial.either("diff", f"{UNDO}/changes")
        check(said.count("-Line 0") == count, said)


def changing_runs(trial: Trial, count: int) -> None:
    with trial.timed("Messages that each write a file"):
        for number in range(count):
            trial.expect("bytes", [("write_file", {"path": f"{number}.txt", "content": "Text\n"})])
    if not trial.is_served:
        with trial.timed("Messages that each write a file: undo all"):
            said = trial.tenon("undo", "--to", "1")
        check(not list(trial.work.glob("*.txt")), said)


def writes(trial: Trial, count: int) -> None:
    with trial.timed("Writes in a run"):
        trial.expect("bytes", (("write_file", {"path": f"{n // 20}/{n}", "content": "Text"}) for n in range(count)))


def edits(trial: Trial, count: int) -> None:
    put(trial.work / "a.txt", "".join(f"Old {number}. {words(8)}\n" for number in range(20 * count)))
    changes = [{"old_text": f"Old {20 * n}.", "new_text": f"New {20 * n}."} for n in range(count)]
    with trial.timed("Edits in a call, 20 lines apart"):
        results = trial.run([("edit_file", {"path": "a.txt", "edits": changes})])
    check((trial.work / "a.txt").read_text().count("New ") == count, results)


def long_edit(trial: Trial, count: int) -> None:
    lines = [f"Old {number}. {words(8)}\n" for number in range(count)]
    put(trial.work / "a.txt", "".join(lines))
    nearly = "".join(lines[-20:]).replace("Old", "Odd", 1)
    with trial.timed("Lines of a file: an edit that misses"):
        trial.expect(lines[-20].strip(), [("edit_file", {"path": "a.txt", "old_text": nearly, "new_text": ""})])
    # The smaller file may well cost more: one of over 2 MB gets no diff as its preview.
    everywhere = {"path": "a.txt", "old_text": "Old ", "new_text": "New ", "replace_all": True}
    with trial.timed("Lines of a file: `replace_all` in each"):
        results = trial.run([("edit_file", everywhere)])
    check((trial.work / "a.txt").read_text().count("New ") == count, results)


def document(title: str, name: str, make: Callable[[Path, int], None]) -> Callable[[Trial, int], None]:
    def play(trial: Trial, count: int) -> None:
        make(trial.work / name, count)
        with trial.timed(title):
            trial.expect("Go on with offset", [read(name)])

    return play


def whole_document(trial: Trial, count: int) -> None:
    def pages() -> Iterator[Call]:
        yield read("a.docx")
        while more := re.search(r"Go on with offset=(\d+)", Mock.results[-1]):
            yield read("a.docx", offset=int(more[1]))

    sample_files.word(trial.work / "a.docx", count)
    with trial.timed("Word paragraphs, read to the end"):
        last = trial.run(pages())[-1]
    check("Quinces" in last, last)


def large_picture(trial: Trial, megapixels: int) -> None:
    sample_files.picture(trial.work / "a.png", megapixels * 1_000_000)
    with trial.timed("Megapixels of an image"):
        results = trial.run([read("a.png")])
    check(b"data:image/" in Mock.request_body, results)


def pictures(trial: Trial, count: int) -> None:
    for number in range(count):
        sample_files.picture(trial.work / f"{number}.png", 100_000)
    with trial.timed("Images in a run"):
        results = trial.run(read(f"{number}.png") for number in range(count))
    check(len(results) == count and b"data:image/" in Mock.request_body, results)


def commands(trial: Trial, count: int) -> None:
    with trial.timed("Confined commands that each write a file"):
        trial.expect("Text", (bash(f"echo Text | tee {number}.txt") for number in range(count)))


def commit(trial: Trial, count: int) -> None:
    for number in range(count):
        put(trial.work / f"src/{number // 20}/{number}.txt", f"Text {number}\n")
    with trial.timed("Files in a confined commit"):
        results = trial.run([bash("git add . && git commit -qm First")])
    check(len(trial.git("ls-tree", "-r", "HEAD").splitlines()) == count, results)


def curl(trial: Trial, path: str) -> Call:
    """Prints the status and size of each download. Without `--noproxy`, loopback would not use the proxy."""
    trial.configure(f'[ext.permissions]\nallow = ["host(127.0.0.1:{trial.port})"]')
    address = f"http://127.0.0.1:{trial.port}/{path}"
    return bash(f"curl -s --noproxy '' -o /dev/null -w '%{{http_code}} %{{size_download}}\\n' '{address}'")


def proxy_requests(trial: Trial, count: int) -> None:
    Mock.page = lambda _: b"Text"
    command = curl(trial, f"[1-{count}]")
    with trial.timed("Requests through the proxy, with curl's own time"):
        result = trial.run([command])[0]
    check(result.count("200 4") == count, result)


def proxy_download(trial: Trial, megabytes: int) -> None:
    Mock.page = lambda _: bytes(megabytes * 1_000_000)
    command = curl(trial, "large")
    with trial.timed("Megabytes through the proxy, with curl's own time"):
        trial.expect(f"200 {megabytes}000000", [command])


def job_output(trial: Trial, megabytes: int) -> None:
    command = f"read; yes 'A line of a log.' | head -c {megabytes}000000; echo Quinces; sleep 60"
    follow = {"id": 1, "input": "true", "until": "Quinces", "wait": 60}
    with trial.timed("Megabytes that a job prints"):
        last = trial.run([bash(command, background=True), ("job", follow)])[-1]
    check("log.\n" in last and "Quinces" in last, last)


def job_input(trial: Trial, count: int) -> None:
    lines = [("job", {"id": 1, "input": f"echo {number}", "until": f"echo {number}"}) for number in range(count)]
    with trial.timed("Lines sent to a job"):
        last = trial.run([bash("cat", background=True), *lines])[-1]
    check(f"echo {count - 1}" in last, last)


def long_result(trial: Trial, count: int) -> None:
    def calls() -> Iterator[Call]:
        yield bash("cat a.txt")
        found = re.search(r'id="(\w+)"', Mock.results[-1])
        yield "read_result", {"id": found and found[1], "find": "Quinces"}

    half = "".join(f"\x1b[32m{words(8)}\x1b[0m\n" for _ in range(count // 2))
    put(trial.work / "a.txt", f"{half}Quinces ripen.\n{half}")
    with trial.timed("Lines of a long result, kept and searched"):
        last = trial.run(calls())[-1]
    check("Quinces ripen" in last, last)


def long_results(trial: Trial, count: int) -> None:
    # A low limit keeps the history small, so that what grows is the number of results that are kept.
    trial.configure("[ext.truncate]\nmax_bytes = 1000")
    put(trial.home / "tenon/extensions/long.rhai", LONG_TOOL)
    with trial.timed("Long results in a run"):
        trial.expect("read_result", (("long", {"text": str(number)}) for number in range(count)))


CASES = {
    "changed-files": Case(500, changed_files),
    "changed-lines": Case(5000, changed_lines),
    "rewritten-files": Case(3, rewritten_files),
    "changing-runs": Case(15, changing_runs),
    "writes": Case(100, writes),
    "edits": Case(100, edits),
    "long-edit": Case(5000, long_edit),
    "word": Case(10_000, document("Word paragraphs", "a.docx", sample_files.word)),
    "excel": Case(5000, document("Excel rows of ten cells", "a.xlsx", sample_files.excel)),
    "powerpoint": Case(1000, document("PowerPoint slides", "a.pptx", sample_files.powerpoint)),
    "csv": Case(20_000, document("CSV rows", "a.csv", sample_files.csv)),
    "notebook": Case(5000, document("Notebook cells", "a.ipynb", sample_files.notebook)),
    "whole-document": Case(2000, whole_document),
    "large-picture": Case(2, large_picture),
    "pictures": Case(10, pictures),
    "commands": Case(20, commands),
    "commit": Case(500, commit),
    "proxy-requests": Case(50, proxy_requests),
    "proxy-download": Case(30, proxy_download),
    "job-output": Case(10, job_output),
    "job-input": Case(50, job_input),
    "long-result": Case(10_000, long_result),
    "long-results": Case(150, long_results),
}
