//! The workloads on Tenon's library, streaming, with one tool and sessions in memory.

use futures_util::StreamExt;
use tenon_agent::{Agent, BoxError as Failure, Session, models::ChatCompletions, tool};

/// Reads a file.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct ReadFile {
    path: String,
}

async fn run(session: Session, prompt: String) -> Result<String, Failure> {
    let mut run = session.run(prompt);
    while run.next().await.is_some() {}
    Ok(run.await?.text)
}

#[tokio::main]
async fn main() -> Result<(), Failure> {
    let args: Vec<_> = std::env::args().collect();
    let [_, url, prompt, runs] = &args[..] else {
        return Err("usage: URL PROMPT RUNS".into());
    };
    let read = tool("read_file", async |ReadFile { path }: ReadFile| {
        Ok(std::fs::read_to_string(path)?)
    });
    let agent = Agent::builder("bench")
        .model(ChatCompletions::builder(url, "mock").build()?)
        .with_tool(read.read_only())
        .limits(|limits| limits.max_steps = 100_000)
        .build()?;
    let mut all = tokio::task::JoinSet::new();
    for number in 0..runs.parse::<u32>()? {
        all.spawn(run(agent.session(format!("s{number}")), prompt.clone()));
    }
    while let Some(answer) = all.join_next().await {
        println!("{}", answer??);
    }
    Ok(())
}
