//! What each key of each point's reply does, from Rust and from JSON alike.

use serde_json::{Value, json};
use tenon_core::{
    AgentBuilder, Event, Image, Message, Outcome, Part, ReasonKind, RunEnd, UserMessage,
    hook::Point,
    model::{ModelErrorKind, ModelOptions},
    point::*,
    testing::{ScriptedModel, Turn},
};

use crate::support::*;

struct Seen {
    end: RunEnd,
    history: Vec<String>,
    requests: Vec<Request>,
    ran: Vec<String>,
    shown: Vec<String>,
}

/// Runs once with the typed reply and once with its JSON, and holds that they come to the same.
async fn replying<P: Point<Reply: Clone + Sync>>(
    turns: &[Turn],
    others: fn(AgentBuilder) -> AgentBuilder,
    (typed, json): (P::Reply, Value),
) -> Seen {
    let typed = ext("x", move |ext| {
        ext.on(async move |_: &P| Ok(typed.clone()));
    });
    let a = Bench::new(turns.to_vec());
    let b = Bench::new(turns.to_vec());
    let agents = [
        (a.agent().with(typed), a),
        (b.agent().with(says("x", P::NAME, json)), b),
    ];
    let mut both = Vec::new();
    for (agent, bench) in agents {
        let session = others(agent.instructions("base")).open();
        let events = events(session.run("go")).await;
        let Some(Event::RunEnd(end)) = events.last().cloned() else {
            panic!("{events:?}");
        };
        assert_eq!(failures(&session).await, []);
        let seen = Seen {
            end: *end,
            history: history(&session).await,
            requests: bench.model.requests(),
            ran: bench.ran.lines(),
            shown: shown(&events),
        };
        let end = &seen.end;
        let whole = json!([
            [end.outcome],
            end.reason,
            end.text,
            end.attachments,
            seen.history,
            seen.ran,
            seen.shown,
            entries(&session, "hook").await,
            entries(&session, "final_value").await,
        ]);
        both.push((whole, seen));
    }
    assert_eq!(both[0].0, both[1].0);
    both.remove(0).1
}

async fn talk<P: Point<Reply: Clone + Sync>>(typed: P::Reply, json: Value) -> Seen {
    let turns = [Turn::thinking("hm").and(Turn::text("done"))];
    replying::<P>(&turns, |agent| agent, (typed, json)).await
}

async fn work<P: Point<Reply: Clone + Sync>>(typed: P::Reply, json: Value) -> Seen {
    let turns = [call("write", "a"), Turn::text("done")];
    replying::<P>(&turns, |agent| agent, (typed, json)).await
}

fn with_backup(agent: AgentBuilder) -> AgentBuilder {
    let backup = ScriptedModel::new([Turn::text("from backup")]);
    agent.install(|ext| _ = ext.model("backup", backup))
}

fn picture() -> Vec<Part> {
    vec![Image::new("image/png", b"png").into()]
}

#[tokio::test]
async fn input_rewrites_answers_rejects_or_ignores() {
    let reply = InputReply::text("new").and(InputReply::attachments(picture()));
    let seen = talk::<Input>(reply, json!({ "text": "new", "attachments": picture() })).await;
    assert_eq!(seen.history, ["user: new <image>", "model: (hm) done"]);

    let seen = talk::<Input>(InputReply::answer("pong"), json!({ "answer": "pong" })).await;
    let expected = (Outcome::Done, ReasonKind::Answered, "x", "answered by `x`");
    assert_eq!((why(&seen.end), &*seen.end.text), (expected, "pong"));
    assert_eq!((seen.requests.len(), seen.history.len()), (0, 0));
    assert_eq!(seen.shown, ["text pong"]);

    let seen = talk::<Input>(InputReply::reject("no"), json!({ "reject": "no" })).await;
    let expected = (
        Outcome::Stopped,
        ReasonKind::Rejected,
        "x",
        "rejected by `x`: no",
    );
    assert_eq!((why(&seen.end), seen.history.len()), (expected, 0));

    let seen = talk::<Input>(InputReply::ignore(), json!({ "ignore": true })).await;
    let expected = (Outcome::Done, ReasonKind::Ignored, "x", "ignored by `x`");
    assert_eq!((why(&seen.end), seen.shown.len()), (expected, 0));
}

#[tokio::test]
async fn context_instructs_each_step_attaches_once_and_keeps_notes_out_of_the_history() {
    let reply = ContextReply::instructions("more")
        .and(ContextReply::attach(["passage"]))
        .and(ContextReply::notes(["noon"]));
    let json = json!({ "instructions": "more", "attach": ["passage"], "notes": "noon" });
    let seen = work::<Context>(reply, json).await;

    let sent = seen
        .requests
        .iter()
        .map(|r| json!([r.instructions, r.notes]));
    assert_eq!(
        Vec::from_iter(sent),
        vec![json!(["base\n\nmore", ["noon"]]); 2]
    );
    let expected = [
        "user: go",
        "x: passage",
        "model: write(a)",
        "Ran: write a ok",
        "model: done",
    ];
    assert_eq!(seen.history, expected);
    assert_eq!(told(&seen.requests[0].messages), expected[..2]);
}

#[tokio::test]
async fn request_changes_one_attempt_and_not_the_history() {
    let mut options = ModelOptions::default();
    let messages = vec![Message::user("other")];
    options.temperature = Some(0.5);
    let json = json!({ "instructions": "new", "messages": messages, "options": options });
    let reply = RequestReply::instructions("new")
        .and(RequestReply::messages(messages))
        .and(RequestReply::options(options.clone()));
    let seen = talk::<Request>(reply, json).await;

    let sent = &seen.requests[0];
    assert_eq!((&*sent.instructions, &sent.options), ("new", &options));
    assert_eq!(told(&sent.messages), ["user: other"]);
    assert_eq!(seen.history, ["user: go", "model: (hm) done"]);
}

#[tokio::test]
async fn request_switches_model_responds_or_stops() {
    let reply = (RequestReply::model("backup"), json!({ "model": "backup" }));
    let seen = replying::<Request>(&[], with_backup, reply).await;
    assert_eq!(seen.end.text, "from backup");

    let seen = talk::<Request>(
        RequestReply::respond("cached"),
        json!({ "respond": "cached" }),
    )
    .await;
    assert_eq!(seen.history, ["user: go", "model: cached"]);
    assert_eq!(seen.requests.len(), 0);

    let seen = talk::<Request>(RequestReply::stop("broke"), json!({ "stop": "broke" })).await;
    let expected = (
        Outcome::Stopped,
        ReasonKind::Stopped,
        "x",
        "stopped by `x`: broke",
    );
    assert_eq!((why(&seen.end), seen.requests.len()), (expected, 0));
}

#[tokio::test]
async fn a_hidden_tool_is_neither_offered_nor_run() {
    let reply = RequestReply::hide_tools(["wr*".into(), "hang".into()]);
    let seen = work::<Request>(reply, json!({ "hide_tools": ["wr*", "hang"] })).await;
    let offered = seen.requests[0].tools.iter().map(|tool| &tool.name);
    assert_eq!(Vec::from_iter(offered), ["read"]);
    assert_eq!(seen.history[2], "UnknownTool!: There is no tool `write`");
    assert_eq!(seen.ran, NOTHING);
}

#[tokio::test]
async fn chunk_holds_text_back_and_the_end_lets_it_out() {
    let seen = talk::<Chunk>(ChunkReply::hold("ne"), json!({ "hold": "ne" })).await;
    assert_eq!(seen.shown[1..], ["text do", "text ne"]);

    let seen = talk::<Chunk>(ChunkReply::text("*"), json!({ "text": "*" })).await;
    assert_eq!(seen.history, ["user: go", "model: (**) **"]);
}

#[tokio::test]
async fn response_rewrites_what_is_stored_and_shown() {
    let reply = ResponseReply::text("new").and(ResponseReply::reasoning("why"));
    let seen = talk::<Response>(reply, json!({ "text": "new", "reasoning": "why" })).await;
    assert_eq!(seen.history, ["user: go", "model: (why) new"]);
    assert_eq!(seen.shown, ["thinking why", "text new"]);
}

#[tokio::test(start_paused = true)]
async fn model_failed_waits_and_retries_or_switches_and_the_partial_text_is_discarded() {
    let broken = Turn::text("par").and(Turn::error(ModelErrorKind::Network, "reset"));
    let turns = [broken, Turn::text("whole")];
    let began = tokio::time::Instant::now();
    let reply = (
        ModelFailedReply::retry_ms(700_u64),
        json!({ "retry_ms": 700 }),
    );
    let seen = replying::<ModelFailed>(&turns, |agent| agent, reply).await;
    assert_eq!(began.elapsed().as_millis(), 2 * 700);
    assert_eq!(seen.shown, ["text par", "discard", "text whole"]);
    assert_eq!(seen.history, ["user: go", "model: whole"]);

    let reply = (
        ModelFailedReply::model("backup"),
        json!({ "model": "backup" }),
    );
    let seen = replying::<ModelFailed>(&turns, with_backup, reply).await;
    assert_eq!(seen.end.text, "from backup");
}

#[tokio::test]
async fn tool_args_changes_what_runs_and_the_result_is_validated() {
    let args = json!({ "path": "b" });
    let seen = work::<ToolArgs>(ToolArgsReply::args(args.clone()), json!({ "args": args })).await;
    assert_eq!(seen.history[1..3], ["model: write(a)", "Ran: write b ok"]);

    let seen = work::<ToolArgs>(ToolArgsReply::args(json!({})), json!({ "args": {} })).await;
    let expected = r#"Invalid!: Invalid call: "path" is a required property. Valid arguments: path (string, required)"#;
    assert_eq!((&*seen.history[2], seen.ran.len()), (expected, 0));
}

#[tokio::test]
async fn tool_gate_denies_asks_or_aborts() {
    let seen = work::<ToolGate>(Verdict::deny("no"), json!({ "deny": "no" })).await;
    assert_eq!(
        seen.history[2..],
        ["Denied!: Denied by `x`: no", "model: done"]
    );

    let seen = work::<ToolGate>(Verdict::ask("why"), json!({ "ask": "why" })).await;
    let expected = json!([{ "by": "x", "reason": "why", "human_only": false }]);
    assert_eq!(json!(seen.end.approvals[0].asks), expected);

    let json = json!({ "ask": "why", "human_only": true });
    let seen = work::<ToolGate>(Verdict::ask_human("why"), json).await;
    assert!(seen.end.approvals[0].asks[0].human_only);

    let seen = work::<ToolGate>(Verdict::abort("bad"), json!({ "abort": "bad" })).await;
    let expected = (
        Outcome::Stopped,
        ReasonKind::Aborted,
        "x",
        "aborted by `x`: bad",
    );
    assert_eq!((why(&seen.end), seen.ran.len()), (expected, 0));
    assert_eq!(seen.history[2..], ["Denied!: Denied by `x`: bad"]);
}

#[tokio::test]
async fn approval_answers_in_a_persons_stead() {
    let turns = [call("write", "a"), Turn::text("done")];
    let asking = |agent: AgentBuilder| agent.with(asker());
    let reply = (ApprovalReply::approve(), json!({ "approve": true }));
    assert_eq!(
        replying::<Approval>(&turns, asking, reply).await.ran,
        ["write a"]
    );

    let reply = (ApprovalReply::deny("late"), json!({ "deny": "late" }));
    let seen = replying::<Approval>(&turns, asking, reply).await;
    assert_eq!(
        (&*seen.history[2], seen.ran.len()),
        ("Denied!: Denied by `x`: late", 0)
    );
}

#[tokio::test]
async fn tool_run_stands_in_for_the_tool_and_tool_output_still_sees_it() {
    let turns = [call("write", "a"), Turn::text("done")];
    let shouting = |agent: AgentBuilder| {
        agent.on(async |it: &ToolOutput| {
            Ok(ToolOutputReply::content(it.content.text().to_uppercase()))
        })
    };
    let reply = (
        ToolRunReply::result("cached"),
        json!({ "result": "cached" }),
    );
    let seen = replying::<ToolRun>(&turns, shouting, reply).await;
    assert_eq!((&*seen.history[2], seen.ran.len()), ("Ran: CACHED", 0));
}

#[tokio::test]
async fn tool_output_rewrites_omits_or_aborts() {
    let reply = ToolOutputReply::content("new").and(ToolOutputReply::is_error(true));
    let seen = work::<ToolOutput>(reply, json!({ "content": "new", "is_error": true })).await;
    assert_eq!(seen.history[2], "Ran!: new");

    let seen = work::<ToolOutput>(ToolOutputReply::omit(""), json!({ "omit": true })).await;
    assert_eq!(seen.history[2], "Ran: [The result was omitted by `x`.]");

    let seen = work::<ToolOutput>(ToolOutputReply::abort("leak"), json!({ "abort": "leak" })).await;
    let expected = (
        Outcome::Stopped,
        ReasonKind::Aborted,
        "x",
        "aborted by `x`: leak",
    );
    assert_eq!(why(&seen.end), expected);
    let expected = ["Withheld!: The tool ran; its result is withheld: aborted by `x`: leak"];
    assert_eq!(seen.history[2..], expected);
}

#[tokio::test]
async fn step_end_finishes_stops_or_goes_on() {
    let seen = work::<StepEnd>(StepEndReply::finish(), json!({ "finish": true })).await;
    assert_eq!(
        (seen.end.outcome, seen.end.steps, seen.ran.len()),
        (Outcome::Done, 1, 1)
    );

    let seen = work::<StepEnd>(StepEndReply::stop("enough"), json!({ "stop": "enough" })).await;
    let expected = (
        Outcome::Stopped,
        ReasonKind::Stopped,
        "x",
        "stopped by `x`: enough",
    );
    assert_eq!(why(&seen.end), expected);

    let seen = talk::<StepEnd>(StepEndReply::go_on("more"), json!({ "go_on": "more" })).await;
    let expected = ["user: go", "model: (hm) done", "x: more"];
    assert_eq!(told(&seen.requests[1].messages), expected);
}

#[tokio::test]
async fn deliver_changes_what_the_user_gets_and_the_history_keeps_its_own() {
    let reply = DeliverReply::text("new").and(DeliverReply::attachments(picture()));
    let seen = talk::<Deliver>(reply, json!({ "text": "new", "attachments": picture() })).await;
    assert_eq!((&*seen.end.text, seen.end.attachments), ("new", picture()));
    assert_eq!(seen.history, ["user: go", "model: (hm) done"]);
    assert_eq!(seen.shown, ["thinking hm", "text new"]);

    let seen = talk::<Deliver>(DeliverReply::suppress(), json!({ "suppress": true })).await;
    let expected = (
        Outcome::Done,
        ReasonKind::Suppressed,
        "x",
        "suppressed by `x`",
    );
    assert_eq!((why(&seen.end), &*seen.end.text), (expected, ""));
    assert_eq!(seen.shown, ["thinking hm"]);
}

#[tokio::test]
async fn recover_resumes_after_an_error() {
    let turns = [Turn::error(ModelErrorKind::Other, "down"), Turn::text("up")];
    let reply = (RecoverReply::resume(), json!({ "resume": true }));
    assert_eq!(
        replying::<Recover>(&turns, |agent| agent, reply)
            .await
            .end
            .text,
        "up"
    );
}

#[tokio::test]
async fn a_json_hook_gets_the_points_fields_and_the_run() {
    let down = || Turn::error(ModelErrorKind::Server, "down");
    let bench = Bench::new([call("write", "a"), down(), Turn::text("done")]);
    let mut agent = bench.agent().with(asker());
    let log = Log::default();
    for point in bench.agent().build().unwrap().points() {
        let point = &*point.name.leak();
        let log = log.clone();
        agent = agent.with(script(point, point, move |event| {
            let keys = event.as_object().unwrap().keys().map(String::as_str);
            let line = format!("{}: {}", point, Vec::from_iter(keys).join(" "));
            assert_eq!(
                (&event["run"]["session"], &event["run"]["user"]),
                (&json!("s"), &json!("user"))
            );
            if !log.lines().contains(&line) {
                log.push(line);
            }
            match point {
                "approval" => json!({ "approve": true }),
                "recover" => json!({ "resume": true }),
                _ => Value::Null,
            }
        }));
    }
    let session = agent.open();
    session.run(UserMessage::new("go")).await.unwrap();

    let expected = [
        "input: text attachments run",
        "context: input first run",
        "request: model purpose instructions messages notes tools options run",
        "response: text reasoning calls run",
        "tool_args: id name args original_args run",
        "tool_gate: id name args read_only kind effects batch recheck caller outside_seen origins only_reads run",
        "approval: id name args read_only effects asks run",
        "tool_run: id name args read_only run",
        "tool_output: id name args read_only content is_error run",
        "step_end: step final run",
        "model_failed: model error attempt purpose retrying run",
        "recover: error run",
        "chunk: kind text done run",
        "deliver: text attachments run",
    ];
    assert_eq!(log.lines(), expected);
}
