//! Answering an extension's questions with `tenon answer`.

use crate::support::*;

const WIZARD: &str = r#"
    tool("paint", "Paints.", #{ type: "object" }, || choose("Colour?", ["red", "blue"]));
    command("greet", "Greets.", |rest| `${rest}, ${ask_text("Name?")}`);
"#;

fn waiting(sandbox: &Sandbox) -> String {
    let list = sandbox.tenon(&["approvals", "--json"]).exits(0).json();
    list[0]["id"].as_str().unwrap().to_owned()
}

#[test]
fn no_flag_answers_a_question_and_a_wrong_answer_loses_nothing() {
    let sandbox = Sandbox::new([Reply::call("paint", json!({})), Reply::text("Done.")]);
    sandbox.extension("wizard.rhai", WIZARD);
    let asked = sandbox.tenon(&["run", "Go.", "--approve", "all"]).exits(3);
    asked.says("wizard").says("Colour?");
    let id = waiting(&sandbox);
    sandbox.tenon(&["approve", &id]).refuses(&["tenon answer"]);
    sandbox
        .tenon(&["answer", &id, "green"])
        .refuses(&["`red`, `blue`"]);
    assert_eq!(
        sandbox.tenon(&["answer", &id, "2"]).exits(0).stdout,
        "Done.\n"
    );
    assert_eq!(sandbox.results(), ["blue"]);
}

#[test]
fn a_commands_question_is_answered_from_any_folder() {
    let sandbox = Sandbox::new([]);
    sandbox.extension("wizard.rhai", WIZARD);
    sandbox.tenon(&["run", "/greet Hello"]).exits(3);
    let mut answer = sandbox.command(&["answer", &waiting(&sandbox), "-小明"]);
    let answered = ran(answer.current_dir(&sandbox.home)).exits(0);
    assert_eq!(answered.stdout, "Hello, -小明\n");
}
