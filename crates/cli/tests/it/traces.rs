//! Spans over OTLP, read with the official protobuf definitions.

use std::{
    io::{BufRead, BufReader},
    net::TcpListener,
    process::{Child, Command, Stdio},
};

use crate::{serve::rig::*, support::*};

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const PARENT: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
const KEY: &str = "sk-ant-api03-0123456789abcdefghijklmnopqrstuvwxyz";
const GUARD: &str = r#"
    on("tool_gate", |call| if call.name == "glob" { #{ deny: "because of pumpkins" } });
    on("tool_args", |call| ());
"#;

/// Prints its port, and then each span as a line of JSON.
const RECEIVER: &str = r#"
import gzip, json
from http.server import BaseHTTPRequestHandler, HTTPServer
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

def plain(pairs):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in pairs}

class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        assert (self.path, self.headers["content-type"]) == ("/v1/traces", "application/x-protobuf")
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.headers["content-encoding"] == "gzip":
            body = gzip.decompress(body)
        [source] = ExportTraceServiceRequest.FromString(body).resource_spans
        for span in source.scope_spans[0].spans:
            assert 10**18 < span.start_time_unix_nano <= span.end_time_unix_nano
            print(json.dumps({
                "name": span.name, "trace": span.trace_id.hex(), "id": span.span_id.hex(),
                "parent": span.parent_span_id.hex(), "kind": span.kind, "status": span.status.code,
                "key": self.headers["x-key"], **plain(source.resource.attributes), **plain(span.attributes),
            }), flush=True)
        self.send_response(200)
        self.send_header("content-length", "0")
        self.end_headers()

server = HTTPServer(("127.0.0.1", 0), Receiver)
print(server.server_port, flush=True)
server.serve_forever()
"#;

struct Collector {
    child: Child,
    lines: Box<dyn Iterator<Item = String>>,
    endpoint: String,
}

impl Collector {
    fn start() -> Self {
        let python = std::env::var("TENON_TEST_OTLP_PYTHON").expect("run scripts/test-services");
        let mut command = Command::new(python);
        command
            .env_clear()
            .args(["-c", RECEIVER])
            .stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .map(Result::unwrap);
        let endpoint = format!("http://127.0.0.1:{}", lines.next().unwrap());
        let lines = Box::new(lines);
        Self {
            child,
            lines,
            endpoint,
        }
    }

    /// All the spans, once the program has ended.
    fn spans(&mut self) -> Vec<Value> {
        self.child.kill().unwrap();
        let lines = self.lines.by_ref();
        lines
            .map(|line| serde_json::from_str(&line).unwrap())
            .collect()
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn sandbox() -> Sandbox {
    let calls = read_file("notes.txt").and_call("glob", json!({ "pattern": "*" }));
    let sandbox = Sandbox::new([calls.usage(7, 3), Reply::text("It says marrows.")]);
    sandbox.write("notes.txt", format!("turnips {KEY}"));
    sandbox.extension("house.rhai", GUARD);
    sandbox
}

fn named<'a>(spans: &'a [Value], start: &str) -> &'a Value {
    let is_it = |span: &&Value| span["name"].as_str().unwrap().starts_with(start);
    let found = spans.iter().find(is_it);
    found.unwrap_or_else(|| panic!("no {start} in {spans:#?}"))
}

#[test]
#[ignore = "needs the opentelemetry-proto package: see scripts/test-services"]
fn a_served_run_continues_its_trace_with_no_content() {
    let mut collector = Collector::start();
    let sandbox = sandbox();
    let served = Served::start_with(&sandbox, |command| {
        command.env("TENON_TOKEN", ADMIN_TOKEN).envs([
            ("OTEL_EXPORTER_OTLP_ENDPOINT", collector.endpoint.as_str()),
            ("OTEL_EXPORTER_OTLP_HEADERS", "x-key=a%20b"),
            ("OTEL_SERVICE_NAME", "助手"),
        ]);
    });
    let client = served.admin().with("traceparent", PARENT);
    client.say("s", "Find the carrots.").is(200);
    served.stop();

    let spans = collector.spans();
    let run = named(&spans, "invoke_agent");
    assert_eq!(run["parent"], "00f067aa0ba902b7");
    assert_eq!([&run["service.name"], &run["key"]], ["助手", "a b"]);
    for name in ["chat", "execute_tool read_file", "hook tool_gate house"] {
        assert_eq!(named(&spans, name)["parent"], run["id"], "{name}");
    }
    assert!(
        spans.iter().all(|span| span["trace"] == TRACE),
        "{spans:#?}"
    );
    assert_eq!(named(&spans, "chat")["gen_ai.usage.input_tokens"], 7);
    assert_eq!(
        named(&spans, "hook tool_gate house")["tenon.hook.reply"],
        "deny"
    );
    let all = json!(spans).to_string();
    for absent in [
        "carrots",
        "turnips",
        "marrows",
        "pumpkins",
        "notes.txt",
        "tool_args house",
    ] {
        assert!(!all.contains(absent), "{absent} in {all}");
    }
}

#[test]
#[ignore = "needs the opentelemetry-proto package: see scripts/test-services"]
fn content_that_is_asked_for_has_no_secrets() {
    let mut collector = Collector::start();
    let sandbox = sandbox();
    let mut command = sandbox.command(&["run", "Find the carrots."]);
    command.envs([
        ("OTEL_EXPORTER_OTLP_ENDPOINT", collector.endpoint.as_str()),
        ("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip"),
        ("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true"),
        ("TRACEPARENT", PARENT),
    ]);
    ran(&mut command).exits(0);
    let spans = collector.spans();
    assert_eq!(named(&spans, "invoke_agent")["trace"], TRACE);
    let all = json!(spans).to_string();
    for present in ["carrots", "turnips", "marrows", "pumpkins", "notes.txt"] {
        assert!(all.contains(present), "no {present} in {all}");
    }
    assert!(!all.contains(KEY));
}

#[test]
fn a_collector_that_never_answers_or_a_wrong_variable_is_only_a_warning() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", silent.local_addr().unwrap());
    for (protocol, warning) in [
        ("http/protobuf", "did not answer"),
        ("grpc", "must be http/protobuf"),
    ] {
        let sandbox = sandbox();
        let mut command = sandbox.command(&["run", "Go."]);
        command.envs([
            ("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint.as_str()),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", protocol),
            ("OTEL_EXPORTER_OTLP_TIMEOUT", "0"),
            ("OTEL_BSP_MAX_QUEUE_SIZE", "1"),
        ]);
        assert_eq!(
            ran(&mut command).exits(0).says(warning).stdout,
            "It says marrows.\n"
        );
    }
}
