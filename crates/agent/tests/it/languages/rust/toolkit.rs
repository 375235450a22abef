use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tenon_agent::{
    BoxError, CommandReply, Event, Followed, Installer, Message, Output, Run, Scope, User,
    event::CustomEvent,
    hook::{Flow, HookFailed, Point, Reply},
    journal::Record,
    model::Request,
    tool,
};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Greeting {
    text: String,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GreetingReply {
    text: Option<String>,
}

impl Reply for GreetingReply {}

impl Point for Greeting {
    const NAME: &'static str = "greeting";
    const ON_FAILURE: &'static str = "dispatch failed";
    type Reply = GreetingReply;
    type Outcome = Option<HookFailed>;

    fn apply(
        &mut self,
        new: GreetingReply,
        _: &str,
        _: &mut Self::Outcome,
    ) -> Result<Flow, String> {
        self.text = new.text.unwrap_or(self.text.clone());
        Ok(Flow::Next)
    }

    fn fail(&mut self, failure: &HookFailed, outcome: &mut Self::Outcome) -> Flow {
        *outcome = Some(failure.clone());
        Flow::End
    }
}

/// Greets somebody.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Name {
    name: String,
}

impl CustomEvent for Name {
    const NAME: &'static str = "greeted";
}

/// Takes no arguments.
#[derive(Deserialize, JsonSchema)]
pub struct Nothing {}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    greeting: Option<String>,
}

pub fn install(ext: &mut Installer) -> Result<(), BoxError> {
    let word = ext.config::<Settings>()?.greeting.unwrap_or("Hello".into());
    ext.define::<Greeting>().define_event::<Name>();
    let greet = move |args: Name, run: Run| async move {
        run.progress("clearing my throat").await;
        let text = format!("{word}, {}!", args.name);
        let mut greeting = Greeting { text };
        if let Some(failure) = run.dispatch(&mut greeting).await? {
            return Err(failure.to_string().into());
        }
        run.emit(&args)?;
        Ok::<_, BoxError>(greeting.text)
    };
    ext.tool(tool("greet", greet).read_only());
    ext.tool(tool("risky", async |_: Nothing| Ok("done")).requires_approval());
    let broken = async |_: Nothing| Err::<String, _>("out of order".into());
    ext.tool(tool("broken", broken));
    ext.tool(tool("relay", async |args: Name, run: Run| {
        let result = run
            .call_tool("deploy", json!({ "target": args.name }))
            .await?;
        let mut output = Output::from(result.content);
        output.is_error = result.is_error;
        Ok(output)
    }));
    ext.tool(tool("muse", async |_: Nothing, run: Run| {
        let request = Request::new("musing", vec![Message::user("A word?")]);
        Ok(run.generate(request).await?.message.text().into_owned())
    }));
    commands(ext);
    observers(ext);
    Ok(())
}

fn commands(ext: &mut Installer) {
    ext.command("visit", "Counts visits.", async |_: String, run: Run| {
        let mut counts = Vec::new();
        for scope in [Scope::Session, Scope::User, Scope::Agent] {
            let next = |count: Option<u32>| count.unwrap_or(0) + 1;
            counts.push(run.state(scope).update("visits", next).await?.to_string());
        }
        Ok(counts.join(" "))
    });
    ext.command("note", "Keeps a note.", async |line: String, run: Run| {
        run.record("note", &line)?;
        let mut reply = CommandReply::prompt(format!("Remember {line}."));
        reply.text = Some(format!("{} kept", run.records("note").len()));
        Ok(reply)
    });
}

fn observers(ext: &mut Installer) {
    let host = ext.host();
    let events = ["run_start", "tool_call", "tool_result", "run_end"];
    ext.observe(&events, move |observed| {
        let run = observed.run.as_ref().ok_or("no run")?;
        let line = format!("{} for {}", observed.event.name(), run.options.user.id);
        let add =
            |seen: Option<Vec<String>>| [seen.unwrap_or_default(), vec![line.clone()]].concat();
        let state = host.state(Scope::Session, &run.session);
        let runtime = host.runtime();
        runtime
            .ok_or("no runtime")?
            .block_on(state.update("seen", add))?;
        Ok(())
    });
    let host = ext.host();
    ext.follow(move |followed: Followed| async move {
        for entry in &followed.entries {
            if let Record::RunEnd(end) = &entry.record {
                let state = host.state(Scope::Agent, host.agent_name());
                state.set(&followed.session, &end.text).await?;
            }
        }
        Ok(())
    });
}

pub fn polite(ext: &mut Installer) {
    ext.on(async |greeting: &Greeting, user: User| {
        let text = Some(format!("{} Welcome, {}.", greeting.text, user.id));
        Ok(GreetingReply { text })
    });
    let host = ext.host();
    ext.observe(&["greeted"], move |observed| {
        if let (Event::Custom(event), Some(runtime)) = (&*observed.event, host.runtime()) {
            let state = host.state(Scope::Agent, host.agent_name());
            runtime.block_on(state.set("greeted", &event.fields["name"]))?;
        }
        Ok(())
    });
}
