//! Every key of every point's reply.

use tenon_agent::{Decision, Part, User, UserMessage, journal::Record};

use super::fixture::*;

in_every_language! {
    the_guest_hooks_every_point_and_passes_on_the_rest
    input_is_rewritten_answered_rejected_or_ignored
    context_adds_instructions_attachments_and_notes
    a_request_is_changed_answered_or_stopped
    a_word_that_spans_pieces_is_masked_before_anyone_sees_it
    a_response_is_rewritten_before_it_is_shown_or_stored
    a_failed_attempt_is_retried_moved_or_explained
    usage_is_charged_before_the_run_goes_on
    gates_and_people_see_the_rewritten_arguments
    a_gate_denies_or_aborts
    a_hook_answers_an_ask_unless_it_is_for_a_person
    a_result_is_supplied_changed_omitted_or_withheld
    a_step_finishes_stops_or_prolongs_the_run
    the_answer_is_changed_or_suppressed_but_the_history_keeps_its_own
    a_run_recovers_from_some_errors
    a_search_leaves_out_what_may_not_be_read
    a_sandbox_is_told_what_to_keep_from_a_command
    a_compaction_is_vetoed_or_given_its_summary
    phases_are_renamed_and_summed_up
}

async fn house(language: Language, turns: impl IntoIterator<Item = Turn>) -> TestAgent {
    let fixture = language.fixture(turns).with("house", json!({})).await;
    fixture.build().unwrap()
}

const DONE: (Outcome, Option<ReasonKind>, &str) = (Outcome::Done, None, "Done.");

async fn the_guest_hooks_every_point_and_passes_on_the_rest(language: Language) {
    let tested = house(language, [deploy("test"), done()]).await;
    for point in tested.agent.points() {
        let is_hooked = point.hooks.iter().any(|hook| hook.extension == "house");
        assert!(is_hooked, "`{}` is not in the suite", point.name);
        let reply = point.reply_schema();
        for (key, _) in reply["properties"].as_object().into_iter().flatten() {
            assert_has(include_str!("rhai/house.rhai"), &format!(" {key}: "));
        }
    }
    let log = tested.say("Go.").await;
    assert_eq!((log.ending(), log.replies()), (DONE, vec![]));
    assert_eq!(tested.sent(), ["Go.", "", "deployed to test"]);
}

async fn input_is_rewritten_answered_rejected_or_ignored(language: Language) {
    let tested = house(language, [done(), done()]).await;
    let answered = (Outcome::Done, Some(ReasonKind::Answered), "pong");
    assert_eq!(tested.say("ping").await.ending(), answered);
    let spam = tested.say("spam").await;
    let rejected = (Outcome::Stopped, "rejected by `house`: no spam");
    assert_eq!((spam.end.outcome, spam.why()), rejected);
    let bot = say(&tested.session("s1").user(User::new("bot")), "Hello").await;
    assert_eq!(bot.ending().1, Some(ReasonKind::Ignored));
    assert!(tested.requests().is_empty());

    tested.say("shout 你好 world").await;
    assert_eq!(tested.sent(), ["你好 WORLD"]);
    let message = UserMessage::new("with notes").attach(Part::text("Mine."));
    let log = tested.say(message).await;
    let parts = ["with notes", "Mine.", "No notes."].map(Part::text);
    assert_eq!(tested.requests()[1].messages[2].parts(), parts);
    let keys = ["answer", "reject", "ignore", "text", "attachments"];
    assert_eq!(log.replies(), keys.map(|key| format!("input: {key}")));
}

async fn context_adds_instructions_attachments_and_notes(language: Language) {
    let tested = house(language, [deploy("test"), done()]).await;
    assert_eq!(tested.say("brief me").await.ending(), DONE);
    for (request, note) in tested.requests().iter().zip(["Step 1.", "Step 2."]) {
        assert!(request.instructions.starts_with("Deploy things."));
        assert!(request.instructions.ends_with("\n\nBe brief."));
        assert_eq!(request.notes, [note]);
    }
    let sent = ["brief me", "The sky is blue.", "", "deployed to test"];
    assert_eq!(tested.sent(), sent);
}

async fn a_request_is_changed_answered_or_stopped(language: Language) {
    let tested = house(language, [deploy("test"), done(), done()]).await;
    let log = tested.say("use backup").await;
    let request = &tested.requests()[0];
    assert_eq!(request.model, "backup");
    assert!(request.instructions.starts_with("Deploy things."));
    assert!(request.instructions.ends_with(" Take care."));
    assert_eq!(request.options.temperature, Some(0.5));
    let offered = request.tools.iter().map(|tool| tool.name.as_str());
    assert_eq!(Vec::from_iter(offered), ["jail", "update_plan"]);
    assert_eq!(log.result().status, CallStatus::UnknownTool);

    tested.say("forget").await;
    assert_eq!(tested.sent(), ["forget"]);
    assert_eq!(tested.session("s1").history().await.unwrap().len(), 6);
    assert_eq!(tested.say("cached").await.end.text, "from the cache");
    let halted = tested.say("halt").await;
    let stopped = (Outcome::Stopped, "stopped by `house`: not today");
    assert_eq!((halted.end.outcome, halted.why()), stopped);
    assert_eq!((tested.requests().len(), tested.deployed().len()), (3, 0));
}

async fn a_word_that_spans_pieces_is_masked_before_anyone_sees_it(language: Language) {
    let tested = house(language, [Turn::pieces(["哦 d", "a", "rn, too ba", "d"])]).await;
    let log = tested.say("Go.").await;
    assert_eq!(log.end.text, "哦 ****, too bad");
    assert_eq!(log.replies(), ["chunk: text"]);
    let seen = json!([log.events, log.records]).to_string();
    assert!(!seen.contains("darn"), "{seen}");
}

async fn a_response_is_rewritten_before_it_is_shown_or_stored(language: Language) {
    let turn = Turn::thinking("Surely pink.").and(Turn::text("What color?"));
    let log = house(language, [turn]).await.say("Go.").await;
    assert_eq!(log.end.text, "What colour?");
    assert_eq!(log.named("thinking")[0]["text"], "(private)");
    let seen = json!([log.events, log.records]).to_string();
    assert!(!seen.contains("pink") && !seen.contains("color"), "{seen}");
}

async fn a_failed_attempt_is_retried_moved_or_explained(language: Language) {
    use ModelErrorKind::*;
    let fails = |kind| Turn::error(kind, "no");
    let tested = house(
        language,
        [fails(RateLimit), fails(Auth), done(), fails(Quota)],
    )
    .await;
    let log = tested.say("Go.").await;
    assert_eq!(log.ending(), DONE);
    let replies = ["model_failed: retry_ms", "model_failed: model"];
    assert_eq!(log.replies(), replies);
    let on_backup = tested.requests().into_iter().map(|it| it.model == "backup");
    assert_eq!(Vec::from_iter(on_backup), [false, false, true]);
    let broke = tested.say("Again.").await;
    assert_eq!(broke.end.outcome, Outcome::Failed);
    assert_has(broke.why(), "no (top it up)");
}

async fn usage_is_charged_before_the_run_goes_on(language: Language) {
    let turns = [
        deploy("test").and(Turn::usage(9, 3)),
        done().and(Turn::usage(9, 4)),
    ];
    let log = house(language, turns).await.say("Go.").await;
    let spent = log.records.iter().filter_map(|record| match record {
        Record::Custom { kind, data, .. } if kind == "spent" => data.as_u64(),
        _ => None,
    });
    assert_eq!(Vec::from_iter(spent), [3, 4]);
}

async fn gates_and_people_see_the_rewritten_arguments(language: Language) {
    let tested = house(language, [deploy("prod"), done()]).await;
    let waiting = tested.say("Go.").await;
    assert_eq!(waiting.replies(), ["tool_args: args", "tool_gate: ask"]);
    let request = &waiting.end.approvals[0];
    let session = tested.session("s1");
    assert_eq!(request.args, json!({ "target": "production" }));
    let ask = json!([{ "by": "house", "reason": "it is shared", "human_only": false }]);
    assert_eq!((json!(request.asks), tested.deployed()), (ask, vec![]));
    let decision = Decision::approve("ann");
    session.decide(&request.id, decision).await.unwrap();
    assert_eq!(finish(&session, session.resume()).await.ending(), DONE);
    assert_eq!(tested.deployed(), ["production"]);
}

async fn a_gate_denies_or_aborts(language: Language) {
    let tested = house(language, [deploy("moon"), done(), deploy("sun")]).await;
    let denied = tested.say("Go.").await;
    assert_eq!(denied.ending(), DONE);
    assert_eq!(denied.result().status, CallStatus::Denied);
    assert_has(denied.result_text(), "too far");
    let aborted = tested.say("Again.").await;
    let expected = (Outcome::Stopped, "aborted by `house`: too hot");
    assert_eq!((aborted.end.outcome, aborted.why()), expected);
    assert_eq!(aborted.replies(), ["tool_gate: deny", "tool_gate: abort"]);
    assert!(tested.deployed().is_empty());
}

async fn a_hook_answers_an_ask_unless_it_is_for_a_person(language: Language) {
    let turns = [deploy("staging"), deploy("legacy"), deploy("vault")];
    let tested = house(language, turns).await;
    let log = tested.say("Go.").await;
    assert_has(log.result_text(), "retired, whatever house says");
    assert_eq!(log.end.outcome, Outcome::Waiting);
    let ask = &log.end.approvals[0].asks[0];
    assert!(ask.human_only && ask.user_may_answer && ask.dangerous);
    assert_eq!(ask.always, ["deploy"]);
    assert_eq!(tested.deployed(), ["staging"]);
}

async fn a_result_is_supplied_changed_omitted_or_withheld(language: Language) {
    let tested = house(language, ["cache", "flaky", "noisy", "leaky"].map(deploy)).await;
    let log = tested.say("Go.").await;
    let results = log.named("tool_result").into_iter();
    let results = results.map(|it| json!([it["content"], it["is_error"], it["status"]]));
    let withheld = "The tool ran; its result is withheld: aborted by `house`: it leaks";
    let expected = json!([
        ["deployed before", false, "ran"],
        ["deployed to flaky, or not", true, "ran"],
        ["too long", false, "ran"],
        [withheld, true, "withheld"],
    ]);
    assert_eq!(Value::from_iter(results), expected);
    assert_eq!(log.ending().1, Some(ReasonKind::Aborted));
    assert_eq!(tested.deployed(), ["flaky", "noisy", "leaky"]);
}

async fn a_step_finishes_stops_or_prolongs_the_run(language: Language) {
    let turns = [deploy("test"), deploy("test"), Turn::text("Maybe."), done()];
    let tested = house(language, turns).await;
    let hasty = say(&tested.session("hasty"), "Go.").await;
    assert_eq!((hasty.end.outcome, hasty.end.steps), (Outcome::Done, 1));
    let short = say(&tested.session("short"), "Go.").await;
    let stopped = (Outcome::Stopped, "stopped by `house`: enough");
    assert_eq!((short.end.outcome, short.why()), stopped);
    assert_eq!(say(&tested.session("thorough"), "Go.").await.ending(), DONE);
    assert_eq!(tested.sent(), ["Go.", "Maybe.", "Check it."]);
}

async fn the_answer_is_changed_or_suppressed_but_the_history_keeps_its_own(language: Language) {
    let tested = house(language, ["Regards", "Nothing new."].map(Turn::text)).await;
    let signed = tested.say("Go.").await.end;
    assert_eq!(signed.text, "Regards, Tenon");
    assert_eq!(signed.attachments, [Part::text("P.S.")]);
    let quiet = tested.say("News?").await;
    let suppressed = (Outcome::Done, Some(ReasonKind::Suppressed), "");
    assert_eq!((quiet.ending(), quiet.named("text")), (suppressed, vec![]));
    assert_eq!(tested.sent(), ["Go.", "Regards", "News?"]);
}

async fn a_run_recovers_from_some_errors(language: Language) {
    let fails = |message| Turn::error(ModelErrorKind::Other, message);
    let tested = house(language, [fails("a blip"), done(), fails("ruin")]).await;
    let log = tested.say("Go.").await;
    assert_eq!(log.ending(), DONE);
    assert_eq!(log.replies(), ["recover: resume"]);
    let failed = (Outcome::Failed, Some(ReasonKind::Model), "");
    assert_eq!(tested.say("Again.").await.ending(), failed);
}

async fn a_search_leaves_out_what_may_not_be_read(language: Language) {
    let grep = Turn::call("grep", json!({ "pattern": "content" }));
    let tested = house(language, [grep, done()]).await;
    tested.write("b.key", "content of a key");
    let result_text = tested.say("Go.").await.result_text();
    assert_has(&result_text, "a.txt:1:content");
    assert!(!result_text.contains("b.key"), "{result_text}");
}

async fn a_sandbox_is_told_what_to_keep_from_a_command(language: Language) {
    let log = house(language, [jail(), done()]).await.say("Go.").await;
    let outcome: Value = log.result_text().parse().unwrap();
    let exceptions = json!({
        "hide": ["a.key"],
        "read_only": ["/jail"],
        "reserved": [".hg"],
        "read": ["/doc"],
        "reserved_paths": ["/jail/*.rc"],
    });
    assert_eq!(outcome, json!({ "exceptions": exceptions, "failed": null }));
}

async fn a_compaction_is_vetoed_or_given_its_summary(language: Language) {
    let tested = house(language, [done(), done()]).await;
    tested.say("Go.").await;
    let session = tested.session("s1");
    let vetoed = session.command("compact", "everything").await.unwrap();
    assert_has(vetoed.text.unwrap(), "vetoed by `house`: all of it matters");
    assert_eq!(session.history().await.unwrap()[0].text(), "Go.");
    session.command("compact", "").await.unwrap();
    tested.say("Next.").await;
    assert_has(&tested.sent()[0], "It began with: Go.");
    assert_eq!(tested.requests().len(), 2);
}

async fn phases_are_renamed_and_summed_up(language: Language) {
    let tested = house(language, [plan("in_progress"), plan("done"), done()]).await;
    let plans = tested.say("Go.").await.named("plan");
    let step =
        json!({ "phase": "1. Build", "status": "done", "verb": "finished", "object": "1. Build" });
    assert_eq!(plans[1]["steps"], json!([step]));
}
