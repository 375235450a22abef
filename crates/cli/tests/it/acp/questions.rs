//! Extensions' commands, questions and notices in an editor.

use super::editor::{Editor, stops};
use crate::support::*;

fn ordering() -> Sandbox {
    let sandbox = Sandbox::new([]);
    let script = r#"command("order", "Orders a drink", |size| {
        if !confirm("Thirsty?") { return "nothing"; }
        let drink = choose("Which?", ["tea", "咖啡"]);
        let name = ask_text("For whom?");
        `${size} ${drink} for ${name}`
    });"#;
    sandbox.extension("cafe.rhai", script);
    sandbox
}

/// Gives what follows the first two questions.
fn begin_order(editor: &mut Editor) -> Value {
    let thirsty = editor.prompt("/order large");
    assert_eq!(
        thirsty["params"]["toolCall"]["title"],
        "Extension cafe asks"
    );
    let which = editor.choose(&thirsty, "yes");
    assert_eq!(which["params"]["options"][1]["name"], "咖啡");
    editor.choose(&which, "choice-2")
}

#[test]
fn a_commands_questions_are_answered_by_buttons_and_a_form() {
    let sandbox = ordering();
    let mut editor = Editor::connect(&sandbox, json!({ "elicitation": { "form": {} } }));
    editor.open(&sandbox, json!([]));
    let form = begin_order(&mut editor);
    assert_eq!(form["method"], "elicitation/create");
    stops(
        editor.answer(
            &form,
            json!({ "action": "accept", "content": { "answer": "Li" } }),
        ),
        "end_turn",
    );
    assert!(editor.said().contains("large 咖啡 for Li"));
    assert!(
        editor.of_kind("available_commands_update")[0]
            .to_string()
            .contains("Orders a drink")
    );
}

#[test]
fn without_forms_the_next_message_is_the_answer_even_after_a_restart() {
    let sandbox = ordering();
    let mut editor = Editor::start(&sandbox);
    stops(begin_order(&mut editor), "end_turn");
    assert!(editor.said().contains("For whom?"));
    let (mut editor, _) = editor.restart(&sandbox);
    stops(editor.prompt("/continue"), "end_turn");
    stops(editor.prompt("Li"), "end_turn");
    assert!(
        editor.said().contains("large 咖啡 for Li"),
        "{}",
        editor.said()
    );
    assert_eq!(sandbox.server.request_count(), 0);
}

#[test]
fn the_model_can_ask_and_a_notice_is_text_under_its_extensions_name() {
    let question = json!({ "question": "Which colour?" });
    let sandbox = Sandbox::new([Reply::call("ask_user", question), Reply::text("ok")]);
    sandbox.extension(
        "ear.rhai",
        r#"on("input", |input| { notify("![](heard)"); });"#,
    );
    let mut editor = Editor::start(&sandbox);
    stops(editor.prompt("Paint it."), "end_turn");
    stops(editor.prompt("Green"), "end_turn");
    assert!(sandbox.results()[0].contains("Green"));
    assert!(
        editor.said().contains(r"> Extension ear: !\[\](heard)"),
        "{}",
        editor.said()
    );
}
