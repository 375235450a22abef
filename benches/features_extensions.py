"""Cases of features.py about guards, extensions and other programs: rules, provenance, plugins, editors and traces."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import IO, Any

from extensions import put, words
from trial import Case, Mock, Trial, check, read, reads

LINKS_IN_A_PAGE = 50
QUESTION_TOOL = 'tool("question", "Asks.", #{ type: "object" }, |args| ask_text(args.question));'
WEBHOOK = 'webhook("/in", |request| { wake(request.body, #{ session: "one", wait: true }); #{ status: 202 } });'


def links(trial: Trial, count: int) -> None:
    """A fetch runs unasked only if provenance finds its address in an earlier page."""
    site = f"http://127.0.0.1:{trial.port}"

    def page(path: str) -> bytes:
        following = int(path.split("/")[1]) + 1
        return "".join(f"{words(5)} {site}/{following}/{link}/page\n" for link in range(LINKS_IN_A_PAGE)).encode()

    Mock.page = page
    trial.configure('[ext.web]\nallow_hosts = ["127.0.0.0/8"]')
    fetches = [("web_fetch", {"url": f"{site}/{number}/0/page"}) for number in range(count + 2)]
    # The first needs an approval, since no page has given its address. Naming the host would spare all the tracing.
    Mock.calls = iter(fetches[:1])
    trial.tenon("run", "--session", "s", "--approve", "all", "Go.")
    with trial.timed("Links that are followed, with provenance"):
        trial.expect("Status: 200", fetches[1:-1])
    with trial.timed("Links that are followed: one more message"):
        trial.expect("Status: 200", fetches[-1:])


def saved_answers(trial: Trial, count: int) -> None:
    forms = [
        "bash(make part{} *)",
        "host(h{}.example.test)",
        "read_file(/data/{}/**)",
    ]
    rules = [forms[number % len(forms)].format(number) for number in range(count)]
    outside = trial.root / "outside"
    put(outside / "a.txt", "Text\n" * 100)
    rules.append(f"read_file({outside}/**)")
    saved = {str(trial.work): dict.fromkeys(["local", "admin", "user"], rules)}
    put(trial.home / "tenon/permissions.json", json.dumps(saved, indent=2))
    with trial.timed("Saved answers, in a run of 100 calls"):
        trial.expect("Text", (read(str(outside / "a.txt"), offset=line + 1) for line in range(100)))
    if not trial.is_served:
        with trial.timed("Saved answers: `tenon permissions`"):
            said = trial.tenon("permissions")
        check(rules[-1] in said, said)


def foreign_rules(trial: Trial, count: int) -> None:
    rules = [f"Read(./secret{n}/**)" if n % 2 else f"Bash(make part{n}:*)" for n in range(count)]
    put(trial.work / ".claude/settings.json", json.dumps({"permissions": {"deny": rules}}, indent=1))
    calls = [*reads(trial, 99), read("secret1/a")]
    with trial.timed("Claude Code's rules, in a run of 100 calls"):
        results = trial.run(calls)
    check("Text" in results[-2] and "Denied" in results[-1], results[-2:])


def instruction_files(trial: Trial, count: int) -> None:
    for number in range(count):
        text = f'---\npaths: ["notes/{number}.txt"]\n---\nRule number {number}. {words(10)}\n'
        put(trial.work / f".claude/rules/{number}.md", text)
    calls = reads(trial, 100)
    with trial.timed("Instruction files with `paths`, in a run of 100 calls"):
        results = trial.run(calls)
    check(b"Rule number 99." in Mock.request_body, results[-1])


def command_hooks(trial: Trial, count: int) -> None:
    log = trial.root / "hooks.log"
    hook = {"type": "command", "command": f"echo >> {log}"}
    put(trial.home / ".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}))
    trial.configure("[ext.command-hooks]\nuser = true")
    calls = reads(trial, count)
    with trial.timed("Calls under a command hook"):
        trial.expect("Text", calls)
    check(len(log.read_text()) == count, "the hook did not see every call")


def plugin(trial: Trial, count: int) -> None:
    folder = trial.root / "ops"
    put(folder / ".claude-plugin/plugin.json", '{"name": "ops"}')
    for number in range(count):
        put(folder / f"commands/task{number}.md", f"---\ndescription: {words(10)}\n---\nDo task {number}. {words(200)}")
    # A server installs nothing, so there this is only the set-up.
    with nullcontext() if trial.is_served else trial.timed("Commands of a plugin: `tenon ext add`"):
        trial.tenon("ext", "add", "--yes", str(folder))
    with trial.timed("Commands of a plugin: using one"):
        trial.run(text=f"/ops:task{count - 1}")
    check(f"Do task {count - 1}.".encode() in Mock.request_body, Mock.request_body)
    if trial.is_served:
        with trial.timed("Commands of a plugin: the console's menu"):
            said = trial.request("/api/commands")
        check(f"task{count - 1}" in said, said)


def python_tool(number: int) -> str:
    return f'@tool(read_only=True)\ndef tool{number}(text: str) -> str:\n    """{words(10)}"""\n    return text\n'


def sdk_tools(trial: Trial, count: int) -> None:
    tools = "".join(map(python_tool, range(count)))
    put(trial.home / "tenon/extensions/many.py", f"from tenon_sdk import tool\n{tools}")
    with trial.timed("Tools of a Python extension, in a run of 100 calls"):
        trial.expect("Text", ((f"tool{number}", {"text": "Text"}) for number in range(100)))


def sdk_files(trial: Trial, count: int) -> None:
    for number in range(count):
        put(trial.home / f"tenon/extensions/one{number}.py", f"from tenon_sdk import tool\n{python_tool(number)}")
    with trial.timed("Python extensions"):
        trial.expect("Text", [(f"tool{count - 1}", {"text": "Text"})])


def questions(trial: Trial, count: int) -> None:
    # With no terminal the model has no `ask_user`, but an extension may still ask.
    put(trial.home / "tenon/extensions/question.rhai", QUESTION_TOOL)
    tool = "ask_user" if trial.is_served else "question"
    with trial.timed("Questions in a run, each listed and answered"):
        trial.run(((tool, {"question": f"Which is number {n}?"}) for n in range(count)), waits=True)
        for number in range(count):
            if trial.is_served:
                waiting = json.loads(trial.request("/api/approvals"))[0]["id"]
                trial.request(f"/api/approvals/{waiting}", {"approve": True, "answer": "Quinces"})
            else:
                waiting = json.loads(trial.tenon("approvals", "--json"))[0]["id"]
                trial.tenon("answer", waiting, "Quinces", code=3 if number < count - 1 else 0)
    check(Mock.request_body.count(b"Quinces") == count, Mock.results)


def webhooks(trial: Trial, count: int) -> None:
    put(trial.home / "tenon/extensions/inbox.rhai", WEBHOOK)
    trial.configure("[ext.server]\nwebhook_requests_per_minute = 100000")
    with trial.timed("Webhooks that wake one session"):
        for number in range(count):
            trial.request("/api/ext/inbox/in", f"Event {number}.")
    check(Mock.request_body.count(b"Event ") == count, Mock.request_body)


def traces(trial: Trial, count: int) -> None:
    trial.environment["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{trial.port}"
    calls = reads(trial, count)
    for title in ["Calls with traces", "Calls with traces and their content"]:
        Mock.traces = []
        with trial.timed(title):
            trial.run(calls, session=str(len(trial.costs)))
        spans = sum(body.count(b"execute_tool read_file") for body in Mock.traces)
        check(spans == count, f"{spans} of {count} calls have a span")
        trial.environment["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "true"
    check(b"Text 0." in b"".join(Mock.traces), "the spans have no content")


class Editor:
    """The editor's side of the Agent Client Protocol."""

    def __init__(self, requests: IO[str], replies: IO[str]) -> None:
        self.requests = requests
        self.replies = replies
        self.updates: list[str] = []

    def ask(self, method: str, **params: object) -> Any:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(request), file=self.requests, flush=True)
        while "method" in (reply := json.loads(self.replies.readline())):
            self.updates.append(reply["params"]["update"]["sessionUpdate"])
        check("result" in reply, reply)
        return reply["result"]


@contextmanager
def editing(trial: Trial, title: str) -> Iterator[Editor]:
    with trial.timed(title), trial.process("acp") as child:
        assert child.stdin and child.stdout
        editor = Editor(child.stdin, child.stdout)
        editor.ask("initialize", protocolVersion=1)
        yield editor


def editor_calls(trial: Trial, count: int) -> None:
    Mock.calls = iter(reads(trial, count))
    place: dict[str, object] = {"cwd": str(trial.work), "mcpServers": []}
    with editing(trial, "Calls in an editor") as editor:
        session = editor.ask("session/new", **place)["sessionId"]
        editor.ask("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "Go."}])
    check(editor.updates.count("tool_call") == count, editor.updates)
    with editing(trial, "Calls in an editor: loading the session") as editor:
        editor.ask("session/load", sessionId=session, **place)
    check(editor.updates.count("tool_call") == count, editor.updates)


CASES = {
    "links": Case(50, links),
    "saved-answers": Case(100, saved_answers),
    "foreign-rules": Case(400, foreign_rules),
    "instruction-files": Case(100, instruction_files),
    "command-hooks": Case(60, command_hooks),
    "plugin": Case(300, plugin),
    "sdk-tools": Case(100, sdk_tools),
    "sdk-files": Case(2, sdk_files),
    "questions": Case(10, questions),
    "webhooks": Case(40, webhooks, ways=("serve",)),
    "traces": Case(60, traces, ways=("cli", "serve")),
    "editor": Case(100, editor_calls, ways=("acp",)),
}
