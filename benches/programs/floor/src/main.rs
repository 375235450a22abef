//! The least that a client can do: parse each event, and append to a body that is already encoded.

use std::borrow::Cow;

use bytes::{Bytes, BytesMut};
use http_body_util::{BodyExt, Full};
use hyper::{Request, Uri, client::conn::http1};
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde_json::{Value, json};

type Failure = Box<dyn std::error::Error + Send + Sync>;

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: [Choice<'a>; 1],
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Delta<'a>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(borrow, default)]
    content: Cow<'a, str>,
    tool_calls: Option<Value>,
}

async fn run(url: Uri, prompt: String) -> Result<String, Failure> {
    let host = url.authority().ok_or("the URL has no host")?.as_str();
    let socket = tokio::net::TcpStream::connect(host).await?;
    socket.set_nodelay(true)?;
    let (mut sender, connection) = http1::handshake(TokioIo::new(socket)).await?;
    tokio::spawn(connection);
    let first = json!({ "role": "user", "content": prompt });
    let body = format!(r#"{{"model":"mock","stream":true,"messages":[{first}]}}"#);
    let mut body = Bytes::from(body);
    loop {
        let request = Request::post("/v1/chat/completions").header("host", host);
        sender.ready().await?;
        let mut reply = sender
            .send_request(request.body(Full::new(body.clone()))?)
            .await?;
        let mut line = Vec::new();
let mut text = String::new();
let mut calls = None;
        while let Some(frame) = reply.frame().await {
            let data = frame?.into_data().unwrap_or_default();
            line.extend_from_slice(&data);
            // The mock sends one event in each chunk.
            if !line.ends_with(b"\n\n") {
                continue;
            }
            if let Some(json) = line
                .strip_prefix(b"data: ")
                .filter(|json| json.starts_with(b"{"))
            {
                let Chunk {
                    choices: [Choice { delta }],
                } = serde_json::from_slice(json)?;
                text += &delta.content;
                calls = delta.tool_calls.or(calls);
            }
            line.clear();
        }
        let Some(calls) = calls else { return Ok(text) };
        let args: Value = serde_json::from_str(
            calls[0]["function"]["arguments"]
                .as_str()
                .ok_or("no arguments")?,
        )?;
        let content = std::fs::read_to_string(args["path"].as_str().ok_or("no path")?)?;
        let asked = json!({ "role": "assistant", "tool_calls": calls });
        let result = json!({ "role": "tool", "tool_call_id": calls[0]["id"], "content": content });
        let mut longer = BytesMut::from(body);
        longer.truncate(longer.len() - 2);
        longer.extend_from_slice(format!(",{asked},{result}]}}").as_bytes());
        body = longer.freeze();
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Failure> {
    let args: Vec<_> = std::env::args().collect();
    let [_, url, prompt, runs] = &args[..] else {
        return Err("usage: URL PROMPT RUNS".into());
    };

    let mut all = tokio::task::JoinSet::new();
    for _ in 0..runs.parse::<u32>()? {
        all.spawn(run(url.parse()?, prompt.clone()));
    }
    while let Some(answer) = all.join_next().await {
        println!("{}", answer??);
    }
    Ok(())
}
