//! The guests as typed hooks.

mod house;
mod toolkit;

use std::time::Duration;

use serde_json::{Value, json};
use tenon_agent::{
    BoxError, Extension, Hook, Installer, Run,
    hook::{Point, Replied, Reply},
    kit::point::{Compact, Fence, MayRead},
    point::*,
    standard::{PhaseEnd, PhaseStart},
    tool,
};
use toolkit::{Greeting, Nothing};

pub struct Guest {
    pub guest: &'static str,
    pub name: String,
}

impl Extension for Guest {
    fn name(&self) -> &str {
        &self.name
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let config: Value = ext.config()?;
        match self.guest {
            "house" => house::install(ext),
            "toolkit" => toolkit::install(ext)?,
            "polite" => toolkit::polite(ext),
            "faulty" => faulty(ext, &config),
            "marker" => marker(ext, &config),
            "modest" => modest(ext, &config),
            other => panic!("no guest {other}"),
        }
        Ok(())
    }
}

fn faulty(ext: &mut Installer, config: &Value) {
    let how = config["how"].as_str().unwrap();
    macro_rules! among {
        ($($point:ty)*) => {$(
            if config["point"] == <$point>::NAME {
                fail_at::<$point>(ext, how.to_owned());
            }
        )*};
    }
    among!(Input Context Request Chunk Response ModelFailed Charge StepEnd Deliver Recover);
    among!(ToolArgs ToolGate Approval ToolRun ToolOutput);
    among!(Fence MayRead Compact PhaseStart PhaseEnd Greeting);
}

fn fail_at<P: Point>(ext: &mut Installer, how: String) {
    let options = match how.as_str() {
        "timeout" => Hook::new().timeout(Duration::from_millis(50)),
        _ => Hook::new(),
    };
    ext.on_with(options, async move |_: &P| {
        let reply: Replied<P::Reply> = match how.as_str() {
            "error" => return Err("boom".into()),
            "timeout" => std::future::pending().await,
            "last" => P::Reply::default().last(),
            _ => panic!("boom"),
        };
        Ok(reply)
    });
}

fn marker(ext: &mut Installer, config: &Value) {
    let mut options = Hook::new();
    if let Some(priority) = config["priority"].as_i64() {
        options = options.priority(priority.try_into().unwrap());
    }
    if config["always"] == true {
        options = options.always();
    }
    let mark = config["mark"].as_str().unwrap();
    let last = config["last"] == true;
    let mark = mark.to_owned();
    ext.on_with(options, async move |message: &Input| {
        let reply = InputReply::text(format!("{}{mark}", message.text));
        Ok(if last { reply.last() } else { reply.into() })
    });
}

fn modest(ext: &mut Installer, config: &Value) {
    match config["uses"].as_str().unwrap() {
        "event" => ext.observe(&["run_end"], |_| Ok(())),
        "context" => ext.on(async |_: &Context| Ok(ContextReply::instructions("Be modest."))),
        "command" => ext.command("hello", "Greets.", async |_: String| Ok("Hello")),
        "gate" => ext.on(async |_: &ToolGate| Ok(())),
        "tool" => ext.tool(tool("nothing", async |_: Nothing| Ok(""))),
        _ => ext.command("deploy", "Deploys.", async |_: String, run: Run| {
            let result = run.call_tool("deploy", json!({ "target": "test" })).await?;
            Ok(result.content.text().into_owned())
        }),
    };
}
