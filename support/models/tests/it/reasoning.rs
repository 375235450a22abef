use crate::support::*;

#[tokio::test]
async fn reasoning_is_read_once_under_any_name() {
    let detail = json!([{ "type": "reasoning.text", "text": "hm" }]);
    for first in [
        json!({ "reasoning": "hm" }),
        json!({ "reasoning_content": "hm" }),
        json!({ "reasoning": "hm", "reasoning_content": "hm" }),
        json!({ "reasoning": "hm", "reasoning_content": "" }),
        json!({ "reasoning": "hm", "reasoning_details": detail }),
        json!({ "reasoning_details": detail }),
        json!({ "reasoning_content": "hm", "content": "<think>hm</think>" }),
        json!({ "content": [{ "type": "thinking", "thinking": [{ "type": "text", "text": "hm" }] }] }),
    ] {
        let answer = read(deltas(json!([first, { "content": "yes" }])))
            .await
            .unwrap();
        assert_eq!(
            (answer.thinking.as_str(), answer.text.as_str()),
            ("hm", "yes"),
            "{first}"
        );
    }
}

#[tokio::test]
async fn a_leading_think_tag_is_reasoning_wherever_it_is_split() {
    let cases = [
        (
            "\n<think>a<b 你</thin</think>\n\nyes <think>",
            "a<b 你</thin",
            "yes <think>",
        ),
        ("<think>cut</thi", "cut</thi", ""),
        ("<think></think>", "", ""),
        (" <thing>", "", " <thing>"),
        ("a <think>b</think>", "", "a <think>b</think>"),
        ("<thi", "", "<thi"),
    ];
    for (content, thinking, text) in cases {
        let halves = content
            .char_indices()
            .map(|(at, _)| Reply::pieces([&content[..at], &content[at..]]));
        for reply in halves.chain([Reply::pieces(content.chars())]) {
            let answer = read(reply).await.unwrap();
            assert_eq!(
                (answer.thinking.as_str(), answer.text.as_str()),
                (thinking, text)
            );
        }
    }
}

#[tokio::test]
async fn reasoning_goes_back_to_its_own_provider_alone() {
    let (answer, message) = round_trip(
        Reply::reasoning("I should ")
            .and_reasoning("look")
            .and_call("f", "{}"),
    )
    .await;
    assert_eq!(message["reasoning_content"], "I should look");
    let elsewhere = sent(|model| model, request(answer.history())).await;
    assert!(!elsewhere.to_string().contains("reasoning"), "{elsewhere}");
}

#[tokio::test]
async fn reasoning_goes_back_under_the_name_it_came_with() {
    let (_, message) = round_trip(deltas(json!([{ "reasoning": "hm" }])).and_call("f", "{}")).await;
    assert_eq!(
        (&message["reasoning"], message.get("reasoning_content")),
        (&json!("hm"), None)
    );
    let (_, message) = round_trip(Reply::text("<think>hm</think>yes")).await;
    assert_eq!(message, json!({ "role": "assistant", "content": "yes" }));
}

#[tokio::test]
async fn reasoning_details_are_joined_and_go_back_in_order() {
    let piece = |text: &str, signature: &str| json!({ "type": "reasoning.text", "index": 0, "text": text, "signature": signature });
    let encrypted = json!({ "type": "reasoning.encrypted", "index": 0, "data": "xyz" });
    let reply = deltas(json!([
        { "reasoning": "a", "reasoning_details": [piece("a", "")] },
        { "reasoning": "b", "reasoning_details": [piece("b", "")] },
        { "reasoning_details": [piece("", "sig"), encrypted] },
    ]));
    let (answer, message) = round_trip(reply.and_call("f", "{}")).await;
    assert_eq!(
        message["reasoning_details"],
        json!([piece("ab", "sig"), encrypted])
    );
    // Only the signature is dropped when a hook redacts the reasoning, so no copy may be elsewhere.
    assert_eq!(answer.opaque, None);

    let (_, message) =
        round_trip(deltas(json!([{ "reasoning_details": [encrypted] }])).and_call("f", "{}")).await;
    assert_eq!(message["reasoning_details"], json!([encrypted]));
}

#[tokio::test]
async fn another_models_calls_get_the_stand_ins_that_a_provider_needs() {
    let answer = read(
        Reply::reasoning("hm")
            .and_call("f", "{}")
            .and_call("g", "{}"),
    )
    .await
    .unwrap();
    let history = request(answer.history());
    for provider in ["deepseek", "kimi"] {
        let body = sent(|model| model.provider(provider), history.clone()).await;
        assert_eq!(body["messages"][1]["reasoning_content"], " ");
    }
    let body = sent(|model| model.provider("gemini"), history).await;
    let calls = &body["messages"][1]["tool_calls"];
    assert_eq!(
        calls[0]["extra_content"]["google"]["thought_signature"],
        "skip_thought_signature_validator"
    );
    assert_eq!(calls[1].get("extra_content"), None);
}
