//! Real models, downloaded into `HF_HOME` or the target folder. `--nocapture` shows the timings.

use std::{path::Path, time::Instant};

use serde_json::json;
use tenon_core::{Call, ToolResult, model::Request};
use tenon_local::{LocalModel, Source};

use crate::support::*;

const INSTRUCTIONS: &str = "You are a coding assistant. Use the tools, and answer briefly.";

async fn prepared(source: Source) -> LocalModel {
    let model = LocalModel::new(
        source,
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("models"),
    );
    let start = Instant::now();
    model.prepare().await.unwrap();
    println!("{:.1?} to prepare", start.elapsed());
    model
}

async fn timed(model: &LocalModel, request: &Request) -> Reply {
    let start = Instant::now();
    let reply = ask(model, request.clone()).await.unwrap();
    println!("{:.1?} for {reply:?}", start.elapsed());
    reply
}

/// Asks for the file to be read, checks the call, and returns the answer.
async fn answer_from(
    model: &LocalModel,
    instructions: &str,
    path: &str,
    text: &str,
    question: &str,
) -> String {
    let mut request = task(&format!("Read the file at path \"{path}\". {question}"));
    request.instructions = instructions.to_owned();
    let call = Call::new("read_file", json!({"path": path}));
    assert_eq!(
        timed(model, &request).await.calls,
        std::slice::from_ref(&call)
    );
    let reply = timed(
        model,
        &with_result(&request, &call, ToolResult::new(&call, text)),
    )
    .await;
    assert!(reply.calls.is_empty() && reply.reused() > 0, "{reply:?}");
    reply.text
}

/// One test, so that the model is loaded once and the tools are read twice.
#[tokio::test]
#[ignore = "downloads 3.4 GB, and runs for minutes"]
async fn the_default_model_reads_a_file_and_answers_from_it() {
    let model = prepared(Source::default()).await;
    let manifest =
        tenon_text::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../Cargo.toml")).unwrap();
    for (path, text, question, expected) in [
        (
            "Cargo.toml",
            &*manifest,
            "Which Rust version does it require?",
            env!("CARGO_PKG_RUST_VERSION"),
        ),
        (
            "config/db.yaml",
            "host: db.internal\nport: 6543\nuser: app",
            "Which port is set?",
            "6543",
        ),
        (
            "My Notes.txt",
            "Buy milk.\nThe meeting is in room Juniper.",
            "Where is the meeting?",
            "Juniper",
        ),
        (
            "src/util.py",
            "def squash_rows(rows):\n    return sum(rows, [])",
            "What is the function called?",
            "squash_rows",
        ),
    ] {
        let answer = answer_from(&model, INSTRUCTIONS, path, text, question).await;
        assert!(answer.contains(expected), "{path}: {answer}");
    }

    let mut general = task("What is the capital of France?");
    general.instructions = INSTRUCTIONS.to_owned();
    assert!(timed(&model, &general).await.text.contains("Paris"));

    let rules = (0..2000).map(|n| format!("- Run the tests of module {n} before you edit it.\n"));
    let long = format!(
        "{INSTRUCTIONS}\n\nProject instructions:\n{}",
        String::from_iter(rules)
    );
    let package = r#"{"name": "lantern", "version": "4.17.2"}"#;
    let answer = answer_from(
        &model,
        &long,
        "package.json",
        package,
        "Which version is it?",
    )
    .await;
    assert!(answer.contains("4.17.2"), "{answer}");
}

/// Unlike the default, this one shares key heads, and its rows do not fit Q4_K.
#[tokio::test]
#[ignore = "downloads 270 MB"]
async fn another_repository_runs_too() {
    let model = prepared(Source::hub("HuggingFaceTB/SmolLM2-135M-Instruct")).await;
    let reply = timed(&model, &question("What is the capital of France?")).await;
    assert!(reply.text.contains("Paris"), "{reply:?}");
}
