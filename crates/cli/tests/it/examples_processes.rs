//! The examples that are processes.

use super::*;

fn python(script: &str, folder: &Path) -> String {
    let mut python = Command::new("python3");
    let output = python
        .args(["-c", script])
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs python3"]
fn sql_reads_just_the_file_that_the_gates_saw() {
    let sql = |path, query| Reply::call("sql", json!({ "path": path, "query": query }));
    let replies = [
        sql("a #1.db", "SELECT name, x'0102' AS data FROM teas"),
        sql(
            "a #1.db",
            "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n",
        ),
        sql("a #1.db", "DELETE FROM teas"),
        sql("a #1.db", "ATTACH 'private.db' AS p"),
        sql("private.db", "SELECT 1"),
        sql("missing.db", "SELECT 1"),
    ];
    let config = "[ext.permissions]\ndeny = ['read_file(private.db)']";
    let sandbox = example("sql", config, replies);
    let make = "import sqlite3\nfor name in 'a #1.db', 'private.db':\n sqlite3.connect(name)\
        .executescript(\"CREATE TABLE teas(name); INSERT INTO teas VALUES ('绿茶')\")";
    python(make, &sandbox.work);
    run(&sandbox, "Go.");
    let results = [
        "[\"name\", \"data\"]\n[\"绿茶\", \"<2 bytes>\"]",
        "[200]\n[There are more rows.]",
        "readonly",
        "not authorized",
        "read_file(private.db)",
        "unable to open",
    ];
    assert_each_has(sandbox.results(), &results);
}

#[test]
#[ignore = "needs python3"]
fn the_ledger_books_each_call_once_even_those_that_it_was_away_for() {
    let price = "price = { input = 2.0, output = 10.0 }\n";
    let replies = [(1000, 100), (2000, 50)].map(|(i, o)| Reply::text("Ok.").usage(i, o));
    let away = format!("{price}[ext.billing-ledger]\nenabled = false");
    let sandbox = example("billing-ledger", &away, replies);
    run(&sandbox, "One.");
    sandbox.configure(price);
    run(&sandbox, "Two.");
    let data = sandbox.home.join("extension-data/billing-ledger");
    let read = "import sqlite3\nprint(sqlite3.connect('ledger.db').execute(\
        'SELECT model, input, output, cost FROM charges ORDER BY position').fetchall())";
    let booked = "[('main', 1000, 100, 0.003), ('main', 2000, 50, 0.0045)]\n";
    assert_eq!(python(read, &data), booked);

    // Under a new name it has no cursor, so it gets every entry again.
    let extensions = sandbox.home.join("extensions");
    fs::rename(extensions.join("billing-ledger"), extensions.join("again")).unwrap();
    fs::rename(&data, data.with_file_name("again")).unwrap();
    run(&sandbox, "Three.");
    let booked = python(read, &data.with_file_name("again"));
    assert_eq!(booked.matches("main").count(), 3, "{booked}");
}

#[test]
#[ignore = "needs node"]
fn the_audit_log_has_calls_verdicts_and_results() {
    let config = "[ext.permissions]\ndeny = ['bash(touch *)']";
    let replies = [bash("touch a"), write("b", "行\u{2028}行")];
    let sandbox = example("audit-log", config, replies);
    run(&sandbox, "Go.");
    let log = fs::read_to_string(sandbox.home.join("extension-data/audit-log/audit.jsonl"));
    let lines: Vec<Value> = log.unwrap().lines().map(|it| it.parse().unwrap()).collect();
    let brief = lines
        .iter()
        .map(|it| json!([it["type"], it["args"], it["keys"], it["status"]]));
    let expected = json!([
        ["run_start", null, null, null],
        ["call", { "command": "touch a" }, null, null],
        ["hook", null, ["deny"], null],
        ["call_result", null, null, "denied"],
        ["call", { "path": "b", "content": "行\u{2028}行" }, null, null],
        ["call_result", null, null, "ran"],
    ]);
    assert_eq!(Value::from_iter(brief), expected);
    assert!(lines.iter().all(|line| line["session"] == "s1"));
}
