//! A model is anything that turns a request into a stream. It makes one attempt: retries are hooks.

use futures_util::{StreamExt, stream};
use tenon_agent::model::{Delta, ModelInfo, ModelStream, Request};
use tenon_agent::{Agent, BoxError, Model};

struct Shout {
    info: ModelInfo,
}

impl Model for Shout {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn stream(&self, request: Request) -> ModelStream {
        let last = request.messages.last();
        let text = last.map(|message| message.text().to_uppercase());
        stream::iter(text).map(|text| Ok(Delta::Text(text))).boxed()
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let info = ModelInfo::new("example", "shout");
    let agent = Agent::builder("helper").model(Shout { info }).build()?;

    let end = agent.session("s1").run("quiet, please").await?;
    println!("{}", end.text);
    assert_eq!(end.text, "QUIET, PLEASE");
    Ok(())
}
