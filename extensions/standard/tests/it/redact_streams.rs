use fastrand::Rng;
use serde_json::json;
use tenon_core::{
    Event, Opaque, Part, Run,
    model::{Delta, ModelErrorKind},
    testing::Turn,
    tool,
};
use tenon_standard::{Redact, Retry};

use crate::{
    redact_shapes::{mask, noise, short, tokens},
    support::{NoArgs, call, scripted, watch},
};

fn split(text: &str, longest: usize, random: &mut Rng) -> Vec<String> {
    let mut rest = text;
    let mut pieces = Vec::new();
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(rest.ceil_char_boundary(random.usize(1..=longest)));
        pieces.push(piece.to_owned());
    }
    pieces
}

/// The pieces of text that a viewer is shown.
async fn shown(redact: &Redact, turn: Turn) -> Vec<String> {
    let agent = scripted([turn]).with(redact.clone()).build().unwrap();
    let (events, end) = watch(agent.session("s").run("Go")).await;
    let texts = events.into_iter().filter_map(|event| match event {
        Event::Text { text, .. } => Some(text),
        _ => None,
    });
    let texts: Vec<_> = texts.collect();
    assert_eq!(texts.concat(), end.text);
    texts
}

#[tokio::test]
async fn every_split_of_a_text_gives_the_same_result_and_no_part_of_a_secret() {
    let redact = Redact::default()
        .values(["口令-s3cret"])
        .patterns([r"\bcorp-\d{6}\b"]);
    let mut secrets = tokens();
    secrets.extend([
        ("key", "口令-s3cret".into()),
        ("secret", "corp-123456".into()),
    ]);
    let fillers = [
        "密钥是",
        "。",
        " sk- ",
        " task-list ",
        "，口令-s ",
        "\n",
        " corp-12 ",
        "😀",
        " -----BEGIN ",
    ];
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let mut text = String::new();
        let mut expected = String::new();
        for _ in 0..5 {
            let filler = random.choice(fillers).unwrap();
            let (kind, secret) = random.choice(&secrets).unwrap();
            text += &format!("{filler}{secret}");
            expected += &format!("{filler}<{kind}>");
        }
        for longest in [1, 7, 90] {
            let turn = Turn::pieces(split(&text, longest, &mut random));
            assert_eq!(
                short(&shown(&redact, turn).await.concat()),
                expected,
                "seed {seed}"
            );
        }
    }
}

#[tokio::test]
async fn a_users_pattern_replaces_what_the_regex_crate_finds_however_the_text_is_split() {
    let patterns = [
        "ab|abc",
        "a+b",
        "(?s)a.*?c",
        "[ab]{3}",
        "a汉*",
        "(?:ab)+c?",
        "b[^c]{2,4}",
        "(?m)^a+$",
        "a(?:bc)?",
    ];
    for (seed, pattern) in (0..180).zip(patterns.iter().cycle()) {
        let mut random = Rng::with_seed(seed);
        let text: String = (0..40)
            .filter_map(|_| random.choice(['a', 'a', 'b', 'c', '汉', '\n']))
            .collect();
        let expected = regex::Regex::new(pattern)
            .unwrap()
            .replace_all(&text, "<secret>");
        let redact = Redact::default().patterns([*pattern]);
        let turn = Turn::pieces(split(&text, 4, &mut random));
        assert_eq!(
            short(&shown(&redact, turn).await.concat()),
            expected,
            "{pattern} in {text:?}"
        );
        assert_eq!(
            mask(&scripted([]).with(redact).build().unwrap(), &text),
            expected
        );
    }
}

#[tokio::test]
async fn only_what_could_still_become_a_secret_is_held() {
    let redact = Redact::default().patterns([r"corp-\d{6}"]);
    let turn = Turn::pieces(["你好, yes", " corp-12", "!", " ok sk", "ip."]);
    assert_eq!(
        shown(&redact, turn).await,
        ["你好, yes", " ", "corp-12!", " ok ", "skip."]
    );
}

#[tokio::test]
async fn holding_is_bounded_and_what_outgrows_it_is_hidden_not_shown() {
    let redact = Redact::default().patterns([r"<<[^>]*>>"]);
    for text in [
        format!("a <<{}>> b", "汉".repeat(9000)),
        format!("a sk-{} b", noise(40_000)),
    ] {
        let unended =
            Turn::text(&text[..text.len() - 4]).and(Turn::error(ModelErrorKind::Other, "cut"));
        let agent = scripted([unended]).with(redact.clone()).build().unwrap();
        let (events, _) = watch(agent.session("s").run("Go")).await;
        assert!(
            json!(events).to_string().contains("a [REDACTED:"),
            "it is still held"
        );
        for longest in [50, 100_000] {
            let turn = Turn::pieces(split(&text, longest, &mut Rng::with_seed(1)));
            let result = short(&shown(&redact, turn).await.concat());
            assert!(
                ["a <secret> b", "a <api-key> b"].contains(&&*result),
                "{result}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_attempt_leaves_nothing_behind_for_the_next() {
    let key = format!("sk-{}", noise(30));
    for start in ["word", &key] {
        let broken = Turn::text(start).and(Turn::error(ModelErrorKind::Network, "cut"));
        let agent = scripted([broken, Turn::text(&key)])
            .with(Redact::default())
            .with(Retry::default());
        let end = agent.build().unwrap().session("s").run("Go").await.unwrap();
        assert_eq!(short(&end.text), "<api-key>");
    }
}

#[tokio::test]
async fn thinking_keeps_its_signature_unless_it_had_a_secret() {
    for (ending, is_signed) in [("-other", true), ("-value", false)] {
        let signature = Turn::deltas([Delta::Signature(Opaque::new("p", json!("sig")))]);
        let turn = Turn::thinking("s3cret")
            .and(Turn::thinking(ending))
            .and(signature);
        let agent = scripted([turn.and(Turn::text("Done."))])
            .with(Redact::default().values(["s3cret-value"]));
        let session = agent.build().unwrap().session("s");
        session.run("Go").await.unwrap();
        let history = session.history().await.unwrap();
        let Part::Thinking { text, signature } = &history[1].parts()[0] else {
            panic!("{history:?}")
        };
        assert_eq!(
            (text.contains("s3cret"), signature.is_some()),
            (is_signed, is_signed)
        );
    }
}

#[tokio::test]
async fn the_progress_of_calls_side_by_side_is_redacted_apart() {
    let slow = tool("slow", async |_: NoArgs, run: Run| {
        for piece in ["got s3", "cret-", "value, s3"] {
            run.progress(piece).await;
            tokio::task::yield_now().await;
        }
        Ok("ok")
    });
    let agent =
        scripted([call("slow").and(call("slow")), Turn::text("Done.")]).with_tool(slow.read_only());
    let agent = agent
        .with(Redact::default().values(["s3cret-value"]))
        .build()
        .unwrap();
    let mut progress = std::collections::HashMap::<String, String>::new();
    for event in watch(agent.session("s").run("Go")).await.0 {
        if let Event::ToolProgress { id, text, .. } = event {
            *progress.entry(id).or_default() += &text;
        }
    }
    assert_eq!(
        Vec::from_iter(progress.values().map(|text| short(text))),
        ["got <key>, s3"; 2]
    );
}
