use crate::support::*;

fn call(id: &str) -> Call {
    let mut call = Call::new("look", json!({ "at": id }));
    call.id = id.into();
    call
}

#[tokio::test]
async fn a_whole_request_has_the_expected_form() {
    let mut failed = ToolResult::new(&call("b"), "no such file");
    failed.is_error = true;
    let mut request = request(vec![
        Message::user("say \"你好\"\n"),
        Message::assistant(""),
        Message::new(
            Role::Assistant,
            vec![
                Part::text("On it."),
                Part::Call(call("a")),
                Part::Call(call("b")),
            ],
        ),
        Message::tool(ToolResult::new(&call("a"), "")),
        Message::tool(failed),
    ]);
    request.instructions = "Be brief.".into();
    request.notes = vec!["It is noon.".into(), "It rains.".into()];
    request.tools = vec![tool("look")];
    request.options.temperature = Some(0.2);
    request.options.max_tokens = Some(9);

    let wire_call = |id: &str| json!({ "id": id, "type": "function", "function": { "name": "look", "arguments": format!(r#"{{"at":"{id}"}}"#) } });
    let function = json!({ "name": "look", "description": "Does it.", "parameters": { "type": "object", "properties": {} } });
    let expected = json!({
        "model": "small",
        "stream": true,
        "stream_options": { "include_usage": true },
        "temperature": 0.2,
        "max_tokens": 9,
        "tools": [{ "type": "function", "function": function }],
        "messages": [
            { "role": "system", "content": "Be brief." },
            { "role": "user", "content": "say \"你好\"\n" },
            { "role": "assistant", "content": "On it.", "tool_calls": [wire_call("a"), wire_call("b")] },
            { "role": "tool", "tool_call_id": "a", "content": "(no output)" },
            { "role": "tool", "tool_call_id": "b", "content": "Error: no such file" },
            { "role": "user", "content": "It is noon.\n\nIt rains." },
        ],
    });
    assert_eq!(sent(|model| model, request).await, expected);
}

#[tokio::test]
async fn images_in_results_follow_the_last_result_in_one_user_message() {
    let image = || Part::Image(Image::new("image/png", b"png"));
    let wire = json!({ "type": "image_url", "image_url": { "url": "data:image/png;base64,cG5n" } });
    let label = |id| json!({ "type": "text", "text": format!("From the result of look ({id}), not from the user:") });
    let history = vec![
        Message::new(Role::User, vec![Part::text("this"), image()]),
        Message::new(
            Role::Assistant,
            ["a", "b", "c"].map(|id| Part::Call(call(id))).into(),
        ),
        Message::tool(ToolResult::new(
            &call("a"),
            vec![Part::text("two\nlines"), image()],
        )),
        Message::tool(ToolResult::new(&call("b"), vec![image(), image()])),
        Message::tool(ToolResult::new(&call("c"), "none")),
    ];
    let later = [
        history.clone(),
        vec![Message::assistant("Nice."), Message::user("And?")],
    ]
    .concat();
    for history in [history, later] {
        let messages = &sent(|model| model, request(history)).await["messages"];
        assert_eq!(
            messages[0]["content"],
            json!([{ "type": "text", "text": "this" }, wire])
        );
        assert_eq!(messages[2]["content"], "two\nlines");
        assert_eq!(
            messages[5],
            json!({ "role": "user", "content": [label("a"), wire, label("b"), wire, wire] })
        );
    }
}

#[tokio::test]
async fn changed_instructions_and_tools_reach_the_next_request() {
    let server = MockServer::answering(|_| Reply::text("ok"));
    let model = builder(&server).build().unwrap();
    for name in ["a", "a", "b"] {
        let mut request = hello();
        request.instructions = name.into();
        request.tools = vec![tool(name)];
        ask(&model, request).await.unwrap();
        let body = server.requests().pop().unwrap().body;
        assert_eq!(
            [
                &body["messages"][0]["content"],
                &body["tools"][0]["function"]["name"]
            ],
            [name, name]
        );
    }
}

#[tokio::test]
async fn the_key_and_extra_headers_are_sent_to_the_route_under_the_base_url() {
    let server = MockServer::answering(|_| Reply::text("ok"));
    for end in ["", "/", "/chat/completions"] {
        let url = format!("{}{end}?api-version=1", server.base_url());
        let model = ChatCompletions::builder(url, "small")
            .api_key("sk-1\r\n")
            .header("X-Team", "red");
        ask(&model.build().unwrap(), hello()).await.unwrap();
        let request = server.requests().pop().unwrap();
        assert_eq!(request.path, "/v1/chat/completions?api-version=1");
        assert_eq!(
            [request.header("authorization"), request.header("x-team")],
            [Some("Bearer sk-1"), Some("red")]
        );
    }
    ask(&builder(&server).build().unwrap(), hello())
        .await
        .unwrap();
    assert_eq!(
        server.requests().pop().unwrap().header("authorization"),
        None
    );
}

#[tokio::test]
async fn a_requests_options_override_the_presets_fields() {
    let mut request = hello();
    request.options.temperature = Some(0.5);
    request.options.top_p = Some(0.5);
    request.options.max_tokens = Some(9);
    request
        .options
        .extra
        .extend([("seed".into(), json!(2)), ("messages".into(), json!([]))]);
    let preset = json!({
        "temperature": 1, "top_p": null, "max_completion_tokens": 99, "seed": 1, "top_k": 3,
        "stream_options": false, "tool_choice": "auto",
    });
    let fields = preset.as_object().unwrap().clone();
    let body = sent(
        |model| {
            fields
                .into_iter()
                .fold(model, |model, (name, value)| model.body_field(name, value))
        },
        request,
    )
    .await;
    let expected = json!({
        "model": "small", "stream": true, "temperature": 0.5, "max_completion_tokens": 9, "seed": 2, "top_k": 3,
        "messages": [{ "role": "user", "content": "hi" }],
    });
    assert_eq!(body, expected);
}

#[tokio::test]
async fn each_provider_gets_the_fields_that_it_takes() {
    let server = MockServer::answering(|_| Reply::text("ok"));
    let mut request = hello();
    request.options.max_tokens = Some(9);
    request.tools = vec![tool("look")];
    for (provider, name, limit, effort) in [
        ("openai", "gpt-6-sol", "max_completion_tokens", Some("none")),
        ("openai", "o3", "max_completion_tokens", None),
        ("openai", "gpt-oss:20b", "max_tokens", None),
        ("kimi", "kimi-k3", "max_completion_tokens", None),
        ("deepseek", "deepseek-flash", "max_tokens", None),
        ("ollama", "olmo", "max_tokens", None),
    ] {
        let model = ChatCompletions::builder(server.base_url(), name).provider(provider);
        ask(&model.build().unwrap(), request.clone()).await.unwrap();
        let body = server.requests().pop().unwrap().body;
        assert_eq!(
            (body[limit].as_u64(), body["reasoning_effort"].as_str()),
            (Some(9), effort),
            "{name}"
        );
    }
}

#[tokio::test]
async fn an_output_schema_reaches_the_model_without_blocking_its_tools() {
    let schema = json!({ "type": "object", "required": ["count"] });
    let with_schema =
        json!({ "type": "json_schema", "json_schema": { "name": "answer", "schema": schema } });
    for (provider, has_tools, format, in_prompt) in [
        ("gemini", true, with_schema.clone(), false),
        ("ollama", false, with_schema, true),
        ("ollama", true, Value::Null, true),
        ("deepseek", false, json!({ "type": "json_object" }), true),
    ] {
        let mut request = hello();
        request.options.output_schema = Some(schema.clone());
        request.tools.extend(has_tools.then(|| tool("look")));
        let body = sent(|model| model.provider(provider), request).await;
        assert_eq!(body["response_format"], format, "{provider}");
        assert_eq!(
            body["messages"][0]["content"]
                .as_str()
                .unwrap()
                .ends_with(&schema.to_string()),
            in_prompt
        );
    }
}
