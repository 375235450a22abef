use crate::support::*;

async fn sent(name: &str, request: Request) -> Value {
    sent_as(Api::Responses, name, json!({}), request).await
}

fn text(text: &str) -> Value {
    json!({ "type": "input_text", "text": text })
}

#[tokio::test]
async fn a_whole_request_has_the_expected_form() {
    let mut request = request(vec![
        Message::new(Role::User, vec![Part::text("say \"你好\"\n"), png()]),
        Message::assistant(""),
        Message::assistant("On it."),
        calling(&["a", "b", "c"]),
        result("a", "", false),
        result("b", "no such file", true),
        result("c", vec![Part::text("see"), png()], false),
    ]);
    request.instructions = "Be brief.".into();
    request.notes = vec!["It is noon.".into()];
    request.tools = vec![tool("look")];
    request.options.temperature = Some(0.2);
    request.options.max_tokens = Some(9);

    let image = json!({ "type": "input_image", "image_url": "data:image/png;base64,cG5n", "detail": "auto" });
    let call = |id| json!({ "type": "function_call", "call_id": id, "name": "look", "arguments": json!({ "at": id }).to_string() });
    let output =
        |id, output| json!({ "type": "function_call_output", "call_id": id, "output": output });
    let expected = json!({
        "model": "small", "stream": true, "store": false, "include": ["reasoning.encrypted_content"],
        "max_output_tokens": 16, "temperature": 0.2, "instructions": "Be brief.",
        "tools": [{ "type": "function", "name": "look", "description": "Does it.", "parameters": { "type": "object", "properties": {} }, "strict": false }],
        "input": [
            { "type": "message", "role": "user", "content": [text("say \"你好\"\n"), image] },
            { "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": "On it." }] },
            call("a"), call("b"), call("c"),
            output("a", json!("(no output)")),
            output("b", json!("Error: no such file")),
            output("c", json!([text("see"), image])),
            { "type": "message", "role": "user", "content": [text("It is noon.")] },
        ],
    });
    assert_eq!(sent("small", request).await, expected);
}

#[tokio::test]
async fn cache_marks_end_this_request_and_the_last_before_the_notes() {
    let mut request = request(vec![
        Message::user("one"),
        Message::assistant("two"),
        Message::user("three"),
        calling(&["a"]),
        result("a", "ok", false),
    ]);
    request.notes = vec!["It is noon.".into()];
    let body = sent_as(
        Api::Responses,
        "small",
        json!({ "prompt_cache_options": { "mode": "explicit" } }),
        request,
    )
    .await;
    let items = body["input"].as_array().unwrap();
    let marked: Vec<_> = items
        .iter()
        .map(|item| item.to_string().contains("prompt_cache_breakpoint"))
        .collect();
    assert_eq!(marked, [false, false, true, false, true, false]);
    assert_eq!(
        items[4]["output"],
        json!([{ "type": "input_text", "text": "ok", "prompt_cache_breakpoint": { "mode": "explicit" } }])
    );
}

#[tokio::test]
async fn each_model_gets_the_reasoning_and_sampling_that_it_takes() {
    let include = json!(["reasoning.encrypted_content"]);
    for (name, effort, preset, expected) in [
        (
            "gpt-4.1",
            Some("high"),
            json!({}),
            json!({ "temperature": 0.5 }),
        ),
        (
            "o3",
            None,
            json!({ "reasoning": { "summary": false } }),
            json!({ "include": include, "reasoning": {} }),
        ),
        ("gpt-6-sol", None, json!({}), json!({ "include": include })),
        (
            "o3",
            Some("high"),
            json!({}),
            json!({ "include": include, "reasoning": { "effort": "high", "summary": "auto" } }),
        ),
        (
            "gpt-5.5",
            Some("none"),
            json!({}),
            json!({ "include": include, "reasoning": { "effort": "none" }, "temperature": 0.5 }),
        ),
        (
            "gpt-oss:20b",
            Some("low"),
            json!({ "include": false, "reasoning": { "effort": "high", "summary": "detailed" } }),
            json!({ "reasoning": { "effort": "low", "summary": "detailed" }, "temperature": 0.5 }),
        ),
        (
            "o3",
            Some("low"),
            json!({ "reasoning": { "summary": false } }),
            json!({ "include": include, "reasoning": { "effort": "low" } }),
        ),
    ] {
        let mut request = hello();
        request.options.temperature = Some(0.5);
        request.options.reasoning_effort = effort.map(Into::into);
        let mut body = sent_as(Api::Responses, name, preset, request).await;
        body.as_object_mut()
            .unwrap()
            .retain(|name, _| !["model", "stream", "store", "input"].contains(&name.as_str()));
        assert_eq!(body, expected, "{name}");
    }
}

#[tokio::test]
async fn an_output_schema_reaches_the_model_without_blocking_its_tools() {
    let object = json!({ "type": "object", "required": ["count"] });
    let list = json!({ "type": "array" });
    for (name, schema, has_tools, as_format, in_prompt) in [
        ("gpt-6-sol", &object, true, true, false),
        ("gpt-6-sol", &list, false, false, true),
        ("small", &object, false, true, true),
        ("small", &object, true, false, true),
    ] {
        let mut request = hello();
        request.options.output_schema = Some(schema.clone());
        request.tools.extend(has_tools.then(|| tool("look")));
        let body = sent(name, request).await;
        let format = json!({ "format": { "type": "json_schema", "name": "answer", "schema": schema, "strict": false } });
        assert_eq!(body.get("text"), as_format.then_some(&format), "{name}");
        assert_eq!(
            body["instructions"]
                .as_str()
                .is_some_and(|text| text.ends_with(&schema.to_string())),
            in_prompt
        );
    }
}
