//! The processes under `examples/extensions/`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use serde_json::{Value, json};
use tempfile::TempDir;
use tenon_core::{
    Agent, AgentBuilder,
    journal::Record,
    model::Price,
    store::MemoryStore,
    testing::{ScriptedModel, Turn},
};
use tenon_permissions::Permissions;
use tenon_process::{Launch, Process};
use tenon_workspace::Workspace;

use crate::support::{PATIENCE, assert_has};

/// A project, a data folder and a store, which outlast the agents that use them.
struct Machine {
    work: PathBuf,
    data: PathBuf,
    store: Arc<MemoryStore>,
    _scratch: TempDir,
}

impl Machine {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        fs::create_dir(root.join("work")).unwrap();
        Self {
            work: root.join("work"),
            data: root.join("data"),
            store: Arc::default(),
            _scratch: scratch,
        }
    }

    async fn example(&self, name: &str) -> Process {
        self.start(&examples().join(name)).await
    }

    async fn start(&self, folder: &Path) -> Process {
        let launch = Launch::new(&self.data).workspace(&self.work);
        let launch = launch.start_timeout(PATIENCE);
        Process::start(folder, launch).await.unwrap()
    }

    /// Runs to the answer with no hook failing, shuts down, and gives the session's tool results.
    async fn run(&self, builder: AgentBuilder) -> Vec<String> {
        let agent = builder
            .shared_store(self.store.clone())
            .limits(|limits| limits.hook_timeout = PATIENCE)
            .limits(|limits| limits.shutdown_timeout = PATIENCE)
            .with(Workspace::default().instructions(false))
            .build()
            .unwrap();
        let session = agent.session("s1").folder(&self.work);
        assert_eq!(session.run("Go.").await.unwrap().text, "Done.");
        let entries = session.entries().await.unwrap();
        agent.shutdown().await;
        let results = entries.into_iter().filter_map(|entry| match entry.record {
            Record::HookFailed(failure) => panic!("{failure}"),
            Record::CallResult { result, .. } => Some(result.content.text().into_owned()),
            _ => None,
        });
        results.collect()
    }
}

fn examples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/extensions")
}

fn calling(turns: impl IntoIterator<Item = Turn>, permissions: Permissions) -> AgentBuilder {
    let model = ScriptedModel::new(turns.into_iter().chain([Turn::text("Done.")]));
    Agent::builder("helper").model(model).with(permissions)
}

fn python(script: &str, folder: &Path) -> String {
    let mut python = Command::new("python3");
    python.args(["-c", script]).current_dir(folder);
    let output = python.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
#[ignore = "needs python3"]
async fn sql_reads_just_the_file_that_the_gates_saw() {
    let endless = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n";
    let cases = [
        (
            "a #1.db",
            "SELECT name, x'0102' AS data FROM teas",
            "[\"name\", \"data\"]\n[\"绿茶\", \"<2 bytes>\"]",
        ),
        ("a #1.db", endless, "[200]\n[There are more rows.]"),
        ("a #1.db", "DELETE FROM teas", "readonly"),
        ("a #1.db", "ATTACH 'private.db' AS p", "not authorized"),
        ("private.db", "SELECT 1", "read_file(private.db)"),
        ("missing.db", "SELECT 1", "unable to open"),
    ];
    let machine = Machine::new();
    let make = "import sqlite3\nfor name in 'a #1.db', 'private.db':\n sqlite3.connect(name)\
        .executescript(\"CREATE TABLE teas(name); INSERT INTO teas VALUES ('绿茶')\")";
    python(make, &machine.work);
    let turns =
        cases.map(|(path, query, _)| Turn::call("sql", json!({ "path": path, "query": query })));
    let builder = calling(turns, Permissions::default().deny("read_file(private.db)"));
    let results = machine
        .run(builder.with(machine.example("sql.py").await))
        .await;
    assert_eq!(results.len(), cases.len());
    for (result, (.., expected)) in results.iter().zip(cases) {
        assert_has(result, expected);
    }
}

#[tokio::test]
#[ignore = "needs python3"]
async fn the_ledger_books_each_call_once_even_those_that_it_was_away_for() {
    let spending = |input, output| {
        let mut price = Price::default();
        price.input = Some(2.0);
        price.output = Some(10.0);
        let model = ScriptedModel::new([Turn::text("Done.").and(Turn::usage(input, output))]);
        Agent::builder("helper").model(model.with_info(|info| info.price = Some(price)))
    };
    let machine = Machine::new();
    machine.run(spending(1000, 100)).await;
    let ledger = machine.example("billing-ledger.py").await;
    machine.run(spending(2000, 50).with(ledger)).await;
    let read = "import sqlite3\nprint(sqlite3.connect('ledger.db').execute(\
        'SELECT model, input, output, cost FROM charges ORDER BY position').fetchall())";
    let booked = "[('default', 1000, 100, 0.003), ('default', 2000, 50, 0.0045)]\n";
    assert_eq!(python(read, &machine.data), booked);

    // Under a new name it has no cursor, so it gets every entry again.
    let renamed = machine.work.with_file_name("again.py");
    std::os::unix::fs::symlink(examples().join("billing-ledger.py"), &renamed).unwrap();
    let ledger = machine.start(&renamed).await;
    machine.run(spending(1, 1).with(ledger)).await;
    let booked = python(read, &machine.data);
    assert_eq!(booked.matches("default").count(), 3, "{booked}");
}

#[tokio::test]
#[ignore = "needs node"]
async fn the_audit_log_has_calls_verdicts_and_results() {
    let turns = [
        Turn::call("bash", json!({ "command": "touch a" })),
        Turn::call(
            "write_file",
            json!({ "path": "b", "content": "行\u{2028}行" }),
        ),
    ];
    let machine = Machine::new();
    let builder = calling(turns, Permissions::default().deny("bash(touch *)"));
    let audit_log = machine.example("audit-log").await;
    machine.run(builder.with(audit_log)).await;
    let log = fs::read_to_string(machine.data.join("audit.jsonl")).unwrap();
    let lines: Vec<Value> = log.lines().map(|line| line.parse().unwrap()).collect();
    let brief = |line: &Value| json!([line["type"], line["args"], line["keys"], line["status"]]);
    let expected = json!([
        ["run_start", null, null, null],
        ["call", { "command": "touch a" }, null, null],
        ["hook", null, ["deny"], null],
        ["call_result", null, null, "denied"],
        ["call", { "path": "b", "content": "行\u{2028}行" }, null, null],
        ["call_result", null, null, "ran"],
    ]);
    assert_eq!(Value::from_iter(lines.iter().map(brief)), expected);
    assert!(lines.iter().all(|line| line["session"] == "s1"));
}
