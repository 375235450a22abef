use std::sync::Arc;

use parking_lot::Mutex;
pub use serde_json::{Value, json};
use tenon_core::{
    Agent, AgentBuilder, BuildError, Event, Run, RunOptions,
    point::{Approval, ApprovalReply},
    testing::ScriptedModel,
};
pub use tenon_core::{CallStatus, ToolResult};
pub use tenon_openapi::{Api, Auth, OpenApi};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

#[derive(Debug, Clone)]
pub struct Seen {
    pub method: String,
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Seen {
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(other, _)| other == name);
        found.map(|(_, value)| value.as_str())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}

pub struct Server {
    pub url: String,
    pub seen: Arc<Mutex<Vec<Seen>>>,
}

/// A whole response: `head` is the status, then any headers.
pub fn response(head: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let body = body.as_ref();
    let head = head.replace('\n', "\r\n");
    let head = format!(
        "HTTP/1.1 {head}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n",
        body.len()
    );
    [head.as_bytes(), body].concat()
}

impl Server {
    pub async fn new() -> Self {
        Self::answering(|_| response("200 OK", "ok")).await
    }

    /// An empty answer leaves the client waiting.
    pub async fn answering(answer: impl Fn(&Seen) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let seen = Arc::<Mutex<Vec<_>>>::default();
        let log = seen.clone();
        tokio::spawn(async move {
            let mut open = Vec::new();
            while let Ok((mut stream, _)) = listener.accept().await {
                let mut bytes = Vec::new();
                while parse(&bytes).is_none()
                    && stream.read_buf(&mut bytes).await.is_ok_and(|n| n > 0)
                {}
                if let Some(request) = parse(&bytes) {
                    log.lock().push(request.clone());
                    let answer = answer(&request);
                    let _ = stream.write_all(&answer).await;
                    open.push(stream);
                }
            }
        });
        Self { url, seen }
    }

    pub fn last(&self) -> Seen {
        self.seen.lock().last().unwrap().clone()
    }

    pub fn api(&self, document: Value) -> Api {
        Api::new(document.to_string()).base_url(&self.url)
    }
}

fn parse(bytes: &[u8]) -> Option<Seen> {
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut request = httparse::Request::new(&mut headers);
    let httparse::Status::Complete(start) = request.parse(bytes).ok()? else {
        return None;
    };
    let header = |h: &httparse::Header| {
        (
            h.name.to_lowercase(),
            String::from_utf8_lossy(h.value).into_owned(),
        )
    };
    let seen = Seen {
        method: request.method?.into(),
        target: request.path?.into(),
        headers: request.headers.iter().map(header).collect(),
        body: bytes[start..].to_vec(),
    };
    (seen.body.len()
        >= seen
            .header("content-length")
            .map_or(0, |n| n.parse().unwrap()))
    .then_some(seen)
}

/// A 3.0 document with one operation, `op`.
pub fn one(method: &str, path: &str, mut operation: Value) -> Value {
    operation["operationId"] = "op".into();
    json!({ "openapi": "3.0.3", "paths": { path: { method: operation } } })
}

pub struct Rig {
    agent: Agent,
    run: Run,
    failures: Arc<Mutex<Vec<String>>>,
}

/// Each variable's value is `secret/of NAME`, but for `UNSET`.
pub fn builder(api: Api) -> AgentBuilder {
    let variables = |name: &str| (name != "UNSET").then(|| format!("secret/of {name}"));
    let openapi = OpenApi::default().api("api", api).variables(variables);
    Agent::builder("test")
        .model(ScriptedModel::new([]))
        .with(openapi)
}

impl Rig {
    pub fn new(api: Api) -> Self {
        Self::of(builder(api)).unwrap()
    }

    pub fn of(builder: AgentBuilder) -> Result<Self, BuildError> {
        let failures = Arc::<Mutex<Vec<_>>>::default();
        let log = failures.clone();
        let builder = builder.observe(&["hook_failed"], move |seen| {
            if let Event::HookFailed(failure) = &*seen.event {
                log.lock().push(failure.to_string());
            }
            Ok(())
        });
        let agent = builder
            .on(async |_: &Approval| Ok(ApprovalReply::approve()))
            .build()?;
        Ok(Self {
            run: agent.standalone(RunOptions::default()),
            agent,
            failures,
        })
    }

    pub async fn call(&self, operation: &str, args: Value) -> ToolResult {
        self.run
            .call_tool(&format!("api__{operation}"), args)
            .await
            .unwrap()
    }

    pub async fn ok(&self, operation: &str, args: Value) -> String {
        let result = self.call(operation, args).await;
        assert!(!result.is_error, "{result:?}");
        result.content.text().into_owned()
    }

    pub async fn names(&self) -> Vec<String> {
        self.run
            .tools()
            .await
            .unwrap()
            .iter()
            .map(|tool| tool.name.clone())
            .collect()
    }

    /// The first tool's arguments, which must be a valid schema with no reference.
    pub async fn arguments(&self) -> Value {
        let schema = self.run.tools().await.unwrap()[0].parameters.clone();
        jsonschema::meta::validate(&schema).unwrap();
        assert!(!schema.to_string().contains("$ref"));
        schema["properties"].clone()
    }

    pub async fn failures(self) -> String {
        self.agent.shutdown().await;
        self.failures.lock().join("\n")
    }
}
