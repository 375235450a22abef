use serde_json::{Map, Value, json};
use tenon_core::{
    Agent, AgentBuilder, BoxError, Extension, Installer, Run, Scope,
    journal::Entry,
    point::{ToolGate, ToolOutput, ToolOutputReply, Verdict},
    testing::{ScriptedModel, Turn},
    tool,
};

pub type Args = Map<String, Value>;

pub struct Named<F>(&'static str, F);

pub fn named<F: FnOnce(&mut Installer) + Send + 'static>(
    name: &'static str,
    install: F,
) -> Named<F> {
    Named(name, install)
}

impl<F: FnOnce(&mut Installer) + Send + 'static> Extension for Named<F> {
    fn name(&self) -> &str {
        self.0
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        self.1(ext);
        Ok(())
    }
}

pub fn bash(command: &str) -> Turn {
    Turn::call("bash", json!({ "command": command }))
}

pub fn command(args: &Value) -> &str {
    args["command"].as_str().unwrap_or_default()
}

/// Its tools: `bash` and the read-only `look` echo their command, and `script` calls `bash`.
pub fn builder(model: ScriptedModel) -> AgentBuilder {
    let echo = async |args: Args, run: Run| {
        assert!(!run.is_replay(), "a tool ran in a replay");
        let args = Value::Object(args);
        for _ in 0..command(&args).len() % 3 {
            tokio::task::yield_now().await;
        }
        Ok(format!("ran {}", command(&args)))
    };
    let tools = named("tools", move |ext| {
        ext.tool(tool("bash", echo));
        ext.tool(tool("look", echo).read_only());
        ext.tool(tool("deploy", echo).requires_approval());
        ext.tool(tool("script", async |args: Args, run: Run| {
            let result = run.call_tool("bash", args.into()).await?;
            Ok(result.content.text().into_owned())
        }));
    });
    Agent::builder("test").model(model).with(tools)
}

/// For a replay, which must not call the model.
pub fn today() -> AgentBuilder {
    builder(ScriptedModel::from_fn(|_| panic!("the model was called")))
}

/// The model makes one of `calls` at each step, and then answers.
pub fn calling(calls: impl IntoIterator<Item = Turn>) -> AgentBuilder {
    builder(ScriptedModel::new(
        calls.into_iter().chain([Turn::text("Done.")]),
    ))
}

pub async fn record(builder: AgentBuilder) -> Vec<Entry> {
    let session = builder.build().unwrap().session("s1");
    session.run("go").await.unwrap();
    session.entries().await.unwrap()
}

/// Gives `verdict` to commands that have `word` in them.
pub fn guard(name: &'static str, word: &'static str, verdict: Verdict) -> impl Extension {
    named(name, move |ext| {
        ext.on(async move |call: &ToolGate| {
            Ok(command(&call.args).contains(word).then(|| verdict.clone()))
        });
    })
}

pub fn redactor() -> impl Extension {
    named("redact", |ext| {
        ext.on(async |output: &ToolOutput| {
            let text = output.content.text();
            let clean = text.replace("secret", "***");
            Ok((clean != text).then(|| ToolOutputReply::content(clean)))
        });
    })
}

pub async fn count(run: &Run, scope: Scope) -> Result<u64, BoxError> {
    let state = run.state(scope);
    let count = state.get("count").await?.unwrap_or(0) + 1;
    state.set("count", count).await?;
    Ok(count)
}
