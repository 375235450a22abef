//! Keeping secrets from the model, the screen and the journal.

mod write_back;

use std::borrow::Cow;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tenon_core::{
    BoxError, Extension, Hook, Installer, Part, Res, Run,
    point::{
        Chunk, ChunkKind, ChunkReply, Input, InputReply, Request, ToolOutput, ToolOutputReply,
    },
};

use tenon_kit::{
    bundled::Table,
    secrets::{Redactor, Scanner, SecretRules, placeholder::Tag},
};

/// After every hook that may add text, and before truncation, which may cut a secret in two.
const PRIORITY: i32 = 900;

/// Puts a placeholder in the place of each secret in all text on its way to a model, a viewer or the
/// journal.
///
/// ```
/// use tenon_core::{Agent, testing::{ScriptedModel, Turn}};
/// use tenon_standard::Redact;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let agent = Agent::builder("helper")
///     .model(ScriptedModel::new([Turn::pieces(["It is corp-12", "345678."])]))
///     .with(Redact::default().patterns([r"corp-\d{8}"]))
///     .build()?;
/// let end = agent.session("s1").run("What is the key?").await?;
/// assert!(end.text.starts_with("It is [REDACTED:secret:"));
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Default)]
pub struct Redact(SecretRules);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// Regular expressions for more secrets.
    #[schemars(extend("x-zh" = "匹配更多机密的正则表达式。"))]
    patterns: Vec<String>,
    /// Kinds of well-known token that are let through.
    #[schemars(extend("x-zh" = "不做脱敏的常见令牌种类。"))]
    except: Vec<String>,
}

impl Redact {
    /// Adds exact secrets, such as API keys. One that could be a plain word, such as the `ollama`
    /// that stands in for a key, is left out: it has under 6 bytes, or is under 12 ASCII letters.
    pub fn values(self, secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(self.0.values(secrets))
    }

    /// Adds regular expressions. Of one with a group named `secret`, only that group is replaced.
    pub fn patterns(self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(self.0.patterns(patterns))
    }

    /// Scripts and processes log as they load, which is before any extension is installed.
    pub(crate) fn guard_log_while_loading(&self, table: &Table) {
        let patterns = table.get("patterns").and_then(Value::as_array);
        let patterns = patterns.into_iter().flatten().filter_map(Value::as_str);
        // A wrong pattern is reported at the install, with its place.
        if let Ok(redactor) = self.0.clone().patterns(patterns).redactor() {
            redactor.guard_log();
        }
    }
}

impl Extension for Redact {
    fn name(&self) -> &str {
        "redact"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let config: Config = ext.config()?;
        let redactor = self.0.redactor_with(config.patterns, &config.except)?;
        let last = Hook::new().always().priority(PRIORITY);
        redactor.guard_log();
        ext.provide(redactor.clone())
            .mask(move |text, session| redactor.mask_rest(text, session))
            .on_with(last, input)
            .on_with(last, forget_streams)
            .on_with(last, chunk)
            .on_with(last, tool_output)
            .on_with(Hook::new().ignores_origins(), write_back::check_call);
        Ok(())
    }
}

async fn input(input: &Input, run: Run, redactor: Res<Redactor>) -> Result<InputReply, BoxError> {
    let mut reply = InputReply::default();
    reply.text = changed(redactor.mask(&input.text, &run));
    reply.attachments = redactor.mask_parts(&input.attachments, &run);
    Ok(reply)
}

async fn tool_output(
    output: &ToolOutput,
    run: Run,
    redactor: Res<Redactor>,
) -> Result<Option<ToolOutputReply>, BoxError> {
    write_back::record_placeholders_in_files(output, &run)?;
    let parts: Option<Vec<Part>> = redactor.mask_parts(output.content.parts(), &run);
    Ok(parts.map(ToolOutputReply::content))
}

/// The streams of an attempt that failed were never ended.
async fn forget_streams(request: &Request, run: Run) -> Result<(), BoxError> {
    if request.purpose == Request::STEP {
        run.scratch::<Streams>().0.lock().clear();
    }
    Ok(())
}

/// The streams that are under way: a step's text and thinking, or one call's progress.
#[derive(Default)]
struct Streams(Mutex<Vec<(ChunkKind, Scanner)>>);

async fn chunk(chunk: &Chunk, run: Run, redactor: Res<Redactor>) -> Result<ChunkReply, BoxError> {
    let streams = run.scratch::<Streams>();
    let mut streams = streams.0.lock();
    let new = || Scanner::for_stream(Tag::of(run.session()));
    let known = streams.iter().position(|(kind, _)| *kind == chunk.kind);
    let at = known.unwrap_or_else(|| {
        streams.push((chunk.kind, new()));
        streams.len() - 1
    });
    let scanner = &mut streams[at].1;
    let piece = chunk.text.strip_prefix(scanner.held()).unwrap_or_else(|| {
        *scanner = new();
        &chunk.text
    });
    let shown = scanner.push(&redactor, piece, chunk.done);
    let mut reply = ChunkReply::default();
    if shown != chunk.text || !scanner.held().is_empty() {
        reply.text = Some(shown);
        reply.hold = Some(scanner.held().to_owned());
    }
    if chunk.done {
        streams.swap_remove(at);
    }
    Ok(reply)
}

fn changed(masked: Cow<'_, str>) -> Option<String> {
    match masked {
        Cow::Owned(text) => Some(text),
        Cow::Borrowed(_) => None,
    }
}
