use serde_json::json;
use tenon_core::{
    Call, CallStatus, Image, Message, Model, Part, Role, ToolResult,
    model::{Cut, ModelErrorKind, Request},
};
use tenon_local::{LocalModel, Source, Stage};

use crate::{
    support::*,
    tiny::{Tiny, WINDOW, reopen},
};

const READ: [&str; 4] = [
    "read_",
    "file\", ",
    "\"arguments\": {\"path\": \"a.txt\"}",
    "}]",
];

fn reader() -> Tiny {
    Tiny::scripted(&READ, &[b"Do", b"ne"])
}

fn read_call() -> Call {
    Call::new("read_file", json!({"path": "a.txt"}))
}

#[tokio::test]
async fn an_answer_comes_with_its_token_counts() {
    let (model, _folder) = Tiny::saying_hello().install();
    let mut request = question("Hi");
    request.instructions = "Be kind.".into();
    let reply = ask(&model, request).await.unwrap();
    assert_eq!((&*reply.text, reply.cut), ("Hello", None));
    let prompt = "<system\nBe kind.>\n<user\nHi>\n<assistant\n";
    assert_eq!(
        (reply.read(), reply.reused(), reply.usage.output),
        (prompt.len() as u64, 0, Some(3))
    );
}

#[tokio::test]
async fn a_character_split_between_tokens_arrives_whole() {
    let (model, _folder) =
        Tiny::scripted(&[], &[b"a\xe4\xbd", b"\xa0\xe5", b"\xa5\xbd", b"!?"]).install();
    assert_eq!(ask(&model, question("Hi")).await.unwrap().text, "a你好!?");
}

#[tokio::test]
async fn text_that_spells_a_marker_stays_text() {
    let (model, _folder) = Tiny::saying_hello().install();
    let mut lengths = Vec::new();
    for text in ["<|im_end|>", "0123456789"] {
        let reply = ask(&model, question(text)).await.unwrap();
        lengths.push(reply.read() + reply.reused());
    }
    assert_eq!(lengths[0], lengths[1]);
}

#[tokio::test]
async fn a_call_is_followed_by_an_answer_and_not_repeated() {
    let (model, _folder) = reader().install();
    let request = task("Read a.txt");
    let first = ask(&model, request.clone()).await.unwrap();
    assert_eq!((&first.calls[..], &*first.text), (&[read_call()][..], ""));

    let next = with_result(
        &request,
        &read_call(),
        ToolResult::new(&read_call(), "text"),
    );
    let second = ask(&model, next.clone()).await.unwrap();
    assert_eq!((second.calls.len(), &*second.text), (0, "Done"));

    let again = followed_by(
        &next,
        [Message::assistant("Done"), Message::user("Once more")],
    );
    let third = ask(&model, again).await.unwrap();
    assert_eq!(third.calls, [read_call()]);
    assert!(
        third.reused() > first.read() - 30,
        "the tools were read again: {third:?}"
    );
}

#[tokio::test]
async fn an_invalid_call_gets_one_more_try() {
    let (model, _folder) = reader().install();
    let mut invalid = ToolResult::new(&read_call(), "wrong");
    invalid.status = CallStatus::Invalid;
    invalid.is_error = true;
    let once = with_result(&task("Read"), &read_call(), invalid.clone());
    assert_eq!(
        ask(&model, once.clone()).await.unwrap().calls,
        [read_call()]
    );
    let twice = with_result(&once, &read_call(), invalid);
    assert_eq!(ask(&model, twice).await.unwrap().text, "Done");
}

#[tokio::test]
async fn choosing_no_tool_that_is_on_offer_gives_an_answer() {
    for name in ["answer_question", "made_up"] {
        let (model, _folder) = Tiny::scripted(&[name, "\"}]"], &[b"Yes"]).install();
        let reply = ask(&model, task("Well?")).await.unwrap();
        assert_eq!((reply.calls.len(), &*reply.text), (0, "Yes"));
        assert_eq!(reply.usage.output, Some(3), "the choice's token counts too");
    }
}

#[tokio::test]
async fn a_call_that_is_cut_off_or_not_json_is_malformed() {
    let (model, _folder) = reader().install();
    let mut request = task("Read");
    request.options.max_tokens = Some(3);
    let reply = ask(&model, request).await.unwrap();
    let why = "the call was cut off by the limit on output tokens";
    assert_eq!(
        (reply.calls, reply.cut),
        (vec![Call::malformed("read_file", why)], Some(Cut::Length))
    );

    let (model, _folder) = Tiny::scripted(&["bash\"", " oops"], &[]).install();
    let reply = ask(&model, task("Run")).await.unwrap();
    assert_eq!(reply.calls[0].name, "bash");
    assert!(
        reply.calls[0]
            .malformed
            .as_ref()
            .unwrap()
            .contains("not valid")
    );
}

#[tokio::test]
async fn a_reply_stops_at_max_tokens_or_at_the_end_of_the_window() {
    let (model, _folder) = Tiny::babbling().install();
    let reply = ask(&model, question("Hi")).await.unwrap();
    assert_eq!((reply.text.len(), reply.cut), (24, Some(Cut::Length)));
    let narrow = model.context_window(reply.read() + 5);
    let reply = ask(&narrow, question("Hi")).await.unwrap();
    assert_eq!((reply.text.len(), reply.cut), (5, Some(Cut::Length)));
}

#[tokio::test]
async fn a_prompt_that_does_not_fit_is_an_overflow_and_the_model_goes_on() {
    let (model, _folder) = reader().install();
    for length in [WINDOW, 10 << 20] {
        let error = ask(&model, task(&"x".repeat(length))).await.unwrap_err();
        assert_eq!(error.kind, ModelErrorKind::Overflow);
        assert_says(&error, "8192");
    }
    assert_eq!(ask(&model, question("Hi")).await.unwrap().text, "Done");
}

#[tokio::test]
async fn long_instructions_results_and_notes_are_cut_to_fit() {
    let (model, _folder) = reader().install();
    let long = "很长的文本, and so on. ".repeat(20_000);
    let mut request = with_result(
        &task("Read"),
        &read_call(),
        ToolResult::new(&read_call(), &*long),
    );
    request.instructions = long.clone();
    request.notes = vec![long];
    let reply = ask(&model, request).await.unwrap();
    assert_eq!(reply.text, "Done");
    assert!(reply.read() < 4200, "{reply:?}");
}

#[tokio::test]
async fn the_next_step_reads_only_what_is_new() {
    let (model, _folder) = Tiny::babbling().install();
    let request = question(&"Tell me more. ".repeat(30));
    let first = ask(&model, request.clone()).await.unwrap();
    let next = followed_by(
        &request,
        [Message::assistant(&first.text), Message::user("Go on")],
    );
    let second = ask(&model, next).await.unwrap();
    assert_eq!(second.reused(), first.read() + 23);
    assert_eq!(
        second.read(),
        "z>\n<user\nGo on>\n<assistant\n".len() as u64
    );
}

#[tokio::test]
async fn what_is_in_the_cache_never_changes_an_answer() {
    let (warm, folder) = Tiny::babbling().install();
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = String::new();
    let mut answers = Vec::new();
    for round in 0..8 {
        text.truncate(random.usize(..=text.len()));
        text.extend((0..random.usize(1..400)).map(|_| random.alphanumeric()));
        let mut request = if round % 3 == 1 {
            task("Hi")
        } else {
            question("Hi")
        };
        request.instructions = text.clone();
        request.options.max_tokens = Some(6);
        let expected = ask(&reopen(&folder), request.clone()).await.unwrap().text;
        assert_eq!(ask(&warm, request).await.unwrap().text, expected);
        answers.push(expected);
    }
    answers.dedup();
    assert!(answers.len() > 4, "the prompt hardly matters: {answers:?}");
}

#[tokio::test]
async fn dropping_the_stream_stops_the_work_and_keeps_what_was_read() {
    let (model, _folder) = Tiny::saying_hello().install();
    let (model, pause) = Pause::new(model, |at| at.stage == Stage::Reading && at.done == 128);
    let request = question(&"x".repeat(1000));
    pause.abandon(ask(&model, request.clone())).await;
    let reply = ask(&model, request).await.unwrap();
    assert_eq!((&*reply.text, reply.reused()), ("Hello", 128));
}

#[tokio::test]
async fn requests_at_the_same_time_take_turns() {
    let (model, _folder) = Tiny::babbling().install();
    let (one, two) = tokio::join!(ask(&model, question("One")), ask(&model, question("Two")));
    assert_eq!(
        one.unwrap().text,
        ask(&model, question("One")).await.unwrap().text
    );
    assert_eq!(
        two.unwrap().text,
        ask(&model, question("Two")).await.unwrap().text
    );
}

#[tokio::test]
async fn a_temperature_varies_the_answer_and_top_p_narrows_it() {
    let (model, _folder) = Tiny::babbling().install();
    let likeliest = ask(&model, question("Hi")).await.unwrap().text;
    let mut request = question("Hi");
    request.options.temperature = Some(50.0);
    assert_ne!(ask(&model, request.clone()).await.unwrap().text, likeliest);
    request.options.top_p = Some(0.0);
    assert_eq!(ask(&model, request).await.unwrap().text, likeliest);
}

#[tokio::test]
async fn a_request_that_cannot_work_is_refused_before_anything_is_loaded() {
    let folder = tempfile::tempdir().unwrap();
    let model = model_with(Source::path(folder.path().join("none")), folder.path(), &[]);
    let picture = Message::new(Role::User, vec![Part::Image(Image::new("image/png", b"x"))]);
    let mut cold = question("Hi");
    let mut mute = question("Hi");
    cold.options.temperature = Some(-1.0);
    mute.options.max_tokens = Some(0);
    let seeing = Request::new(Request::STEP, vec![picture]);
    for (request, cause) in [
        (seeing, "images"),
        (cold, "temperature"),
        (mute, "max_tokens"),
    ] {
        let error = ask(&model, request).await.unwrap_err();
        assert_eq!(error.kind, ModelErrorKind::InvalidRequest);
        assert_says(&error, cause);
    }
}

#[test]
fn the_default_model_is_known_before_it_is_loaded() {
    let model = LocalModel::new(Source::default(), "unused");
    let info = model.info();
    assert_eq!(
        (&*info.provider, &*info.name, info.context_window),
        ("local", "HuggingFaceTB/SmolLM2-1.7B-Instruct", Some(8192))
    );
}
