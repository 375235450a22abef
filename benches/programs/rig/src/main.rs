//! The workloads on rig, streaming, with one tool and no hooks.

use futures_util::StreamExt;
use rig::{prelude::*, providers::openai::OpenAIConfig, tool::ToolContext};
use serde_json::{Value, json};

type Failure = Box<dyn std::error::Error + Send + Sync>;

struct ReadFile;

#[derive(serde::Deserialize)]
struct Args {
    path: String,
}

impl Tool for ReadFile {
    const NAME: &'static str = "read_file";
    type Args = Args;
    type Output = String;
    type Error = std::io::Error;

    fn description(&self) -> String {
        "Reads a file.".into()
    }

    fn parameters(&self) -> Value {
        json!({ "type": "object", "properties": { "path": { "type": "string" } }, "required": ["path"] })
    }

    async fn call(&self, _: &mut ToolContext, args: Args) -> std::io::Result<String> {
        std::fs::read_to_string(args.path)
    }
}

async fn run(agent: Agent, prompt: String) -> Result<String, Failure> {
    let mut items = agent.prompt(prompt).max_turns(100_000).stream();
    while let Some(item) = items.next().await {
        if let MultiTurnStreamItem::FinalResponse(response) = item? {
            return Ok(response.output());
        }
    }
    Err("there was no answer".into())
}

#[tokio::main]
async fn main() -> Result<(), Failure> {
    let args: Vec<_> = std::env::args().collect();
    let [_, url, prompt, runs] = &args[..] else {
        return Err("usage: URL PROMPT RUNS".into());
    };
    let model = OpenAIConfig::new("none")
        .with_base_url(url)
        .client()
        .chat("mock");
    let agent = AgentBuilder::new(model).tool(ReadFile).build();
    let mut all = tokio::task::JoinSet::new();
    for _ in 0..runs.parse::<u32>()? {
        all.spawn(run(agent.clone(), prompt.clone()));
    }
    while let Some(answer) = all.join_next().await {
        println!("{}", answer??);
    }
    Ok(())
}
