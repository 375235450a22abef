//! Nobody sees text before the hooks that may rewrite it have run.

use serde_json::json;
use tenon_core::{
    AgentBuilder, Extension, Hook, Opaque, Run, model::Delta, point::*, testing::Turn, tool,
};

use crate::support::*;

const SECRET: &str = "corp-0123456789";

fn redact(chunk: &Chunk) -> ChunkReply {
    let text = chunk.text.replace(SECRET, "***");
    let start =
        (0..text.len()).find(|&at| text.get(at..).is_some_and(|end| SECRET.starts_with(end)));
    let (now, later) = text.split_at(start.unwrap_or(text.len()));
    ChunkReply::text(now).and(ChunkReply::hold(later))
}

fn redactor() -> impl Extension {
    ext("redact", |ext| {
        ext.on(async |chunk: &Chunk| Ok(redact(chunk)));
        ext.on(async |it: &ToolOutput| {
            Ok(ToolOutputReply::content(
                it.content.map_text(|text| text.replace(SECRET, "***")),
            ))
        });
    })
}

/// Its tool `leak` shows the secret as progress, in two pieces, and returns it.
fn leaking() -> (Bench, AgentBuilder) {
    let bench = Bench::new([call("leak", "a"), Turn::text("done")]);
    let leak = tool("leak", async |_: Path, run: Run| {
        run.progress(format!("key {}", &SECRET[..7])).await;
        run.progress(format!("{} c", &SECRET[7..])).await;
        Ok(format!("key {SECRET}"))
    });
    let agent = bench.agent().with_tool(leak);
    (bench, agent)
}

/// All that the model, an observer, the run's owner and the journal got.
async fn everything_seen(bench: &Bench, agent: AgentBuilder, message: &str) -> String {
    let log = Log::default();
    let observed = log.clone();
    let agent = agent.observe(&[], move |event| {
        observed.push(json!(event));
        Ok(())
    });
    let session = agent.open();
    let events = events(session.run(message)).await;
    until(|| log.lines().iter().any(|line| line.contains("run_end"))).await;
    json!([
        bench.model.requests(),
        log.lines(),
        events,
        stored(&session).await
    ])
    .to_string()
}

#[tokio::test]
async fn a_secret_split_anywhere_between_two_pieces_is_never_emitted() {
    let text = format!("密钥 {SECRET} and corp");
    for (at, _) in text.char_indices() {
        let bench = Bench::new([Turn::pieces([&text[..at], &text[at..]])]);
        let session = bench.agent().with(redactor()).open();
        let shown = shown(&events(session.run("go")).await);

        let pieces = shown.iter().map(|line| &line["text ".len()..]);
        assert_eq!(String::from_iter(pieces), "密钥 *** and corp");
        assert_eq!(history(&session).await[1], "model: 密钥 *** and corp");
        let summed =
            json!({ "extension": "redact", "point": "chunk", "keys": ["text"], "pieces": 1 });
        assert_eq!(entries(&session, "hook").await, [summed]);
    }
}

#[tokio::test]
async fn a_redactor_that_crashes_lets_the_result_reach_nobody_even_in_its_own_words() {
    for panics in [false, true] {
        let (bench, agent) = leaking();
        let agent = agent.on(async move |it: &ToolOutput| {
            assert!(!panics, "cannot redact {:?}", it.content);
            Err::<(), _>(format!("cannot redact {}", it.content.text()).into())
        });
        let seen = everything_seen(&bench, agent, "go").await;
        assert!(seen.contains("cannot redact"));
        assert!(!seen.contains("corp") && !seen.contains("6789"), "{seen}");
    }
}

#[tokio::test]
async fn text_that_a_hook_replaced_is_kept_nowhere() {
    for point in ["input", "chunk", "response"] {
        let (said, answer) = match point {
            "input" => (SECRET, "fine"),
            _ => ("go", SECRET),
        };
        let bench = Bench::new([Turn::text(answer)]);
        let agent = bench
            .agent()
            .with(says("x", point, json!({ "text": "***" })));
        let seen = everything_seen(&bench, agent, said).await;
        assert!(seen.contains("***") && !seen.contains("corp"), "{seen}");
    }
}

#[tokio::test]
async fn a_rejected_message_is_kept_nowhere() {
    let bench = Bench::writing();
    let agent = bench
        .agent()
        .with(says("x", "input", json!({ "reject": "has a key" })));
    let seen = everything_seen(&bench, agent, SECRET).await;
    assert!(
        seen.contains("turned_away") && !seen.contains("corp"),
        "{seen}"
    );
}

#[tokio::test]
async fn progress_passes_chunk_and_is_not_stored() {
    let session = leaking().1.with(redactor()).open();
    let expected = [
        "tool_progress key ",
        "tool_progress *** ",
        "tool_progress c",
        "text done",
    ];
    assert_eq!(shown(&events(session.run("go")).await), expected);
    assert_eq!(results(&session).await, ["Ran: key ***"]);
    assert!(!stored(&session).await.contains("corp"));
}

#[tokio::test]
async fn progress_is_hidden_by_a_result_hook_that_does_not_sieve_or_allow_it() {
    for (options, pieces) in [(Hook::new(), 1), (Hook::new().allow_progress(), 3)] {
        let session = leaking()
            .1
            .on_with(options, async |_: &ToolOutput| Ok(()))
            .open();
        assert_eq!(shown(&events(session.run("go")).await).len(), pieces);
    }
}

#[tokio::test]
async fn only_thinking_that_was_altered_loses_its_signature() {
    let signed = |text: &str| {
        let signature = Delta::Signature(Opaque::new("p", json!("sig")));
        Turn::thinking(text).and(Turn::deltas([signature]))
    };
    let reply = signed("plain c").and(signed(SECRET)).and(Turn::text("ok"));
    let session = Bench::new([reply]).agent().with(redactor()).open();
    session.run("go").await.unwrap();
    assert_eq!(
        history(&session).await[1],
        "model: (signed plain c) (***) ok"
    );
}

#[tokio::test]
async fn with_a_response_or_deliver_hook_text_comes_whole_after_it() {
    for point in ["response", "deliver"] {
        let bench = Bench::new([Turn::pieces(["a", "b"])]);
        let session = bench.agent().with(says("x", point, json!(null))).open();
        assert_eq!(shown(&events(session.run("go")).await), ["text ab"]);
    }
}

#[tokio::test]
async fn text_of_an_attempt_that_recover_gives_up_is_discarded() {
    let bench = Bench::new([Turn::pieces(["half", "bad"]), Turn::text("whole")]);
    let sieve = async |chunk: &Chunk| {
        assert_ne!(chunk.text, "bad");
        Ok(())
    };
    let agent = bench.agent().on(sieve);
    let session = agent
        .with(says("x", "recover", json!({ "resume": true })))
        .open();
    let expected = ["text half", "discard", "text whole"];
    assert_eq!(shown(&events(session.run("go")).await), expected);
}
