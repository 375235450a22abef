//! The way in for `fuzz/`.

use serde_json::Value;
use tenon_kit::host_api::Context;
use tokio::io::AsyncRead;

use crate::{
    callbacks,
    declaration::Declaration,
    header,
    lines::{BoundedLine, LineReader},
    peer::Peer,
    sdk::Language,
    wire::{self, Incoming},
};

/// Each line, and whether it is whole.
pub async fn lines(output: impl AsyncRead + Unpin, limit: usize) -> Vec<(Vec<u8>, bool)> {
    let mut lines = LineReader::new(output, limit);
    let mut all = Vec::new();
    while let Some(line) = lines.next().await {
        all.push(match line {
            BoundedLine::Whole(line) => (line.to_vec(), true),
            BoundedLine::Truncated(start) => (start.to_vec(), false),
        });
    }
    all
}

/// The id and the result of a line that is an answer.
pub fn answer_in(line: &[u8]) -> Option<(Option<u64>, Result<Value, String>)> {
    match wire::parse(line) {
        Incoming::Answer { id, result } => Some((id, result)),
        _ => None,
    }
}

/// What a host with no agent writes back, to a line that is a callback with an id.
pub async fn serve(line: &[u8]) -> Option<Vec<u8>> {
    let Incoming::Callback { id, method, params } = wire::parse(line) else {
        return None;
    };
    let peer = Peer::new("fuzzed".into());
    let result = callbacks::serve(&peer, &Context::default(), &method, params.into()).await;
    Some(wire::answer(id?, result))
}

/// The line that answers the request `id`.
pub fn answer(id: u64, result: Value) -> Vec<u8> {
    wire::answer(id.into(), Ok(result))
}

/// What an answer to `initialize` fixes for the life of an agent.
pub fn declared(answer: Value) -> Result<Vec<(String, String)>, String> {
    Ok(Declaration::parse(answer)?.fixed().into_iter().collect())
}

/// The TOML in a Python file's header, or the line of a mistake in it.
pub fn header_in(source: &str) -> Result<String, usize> {
    header::toml_in(source, Language::Python).map_err(|(line, _)| line)
}
