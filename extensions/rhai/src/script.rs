//! An extension that is one file.

use std::{fmt, path::Path, sync::Arc};

use rhai::Position;
use serde_json::{Value, json};
use tenon_core::{BoxError, CommandReply, ConfigError, Extension, Installer, Run};
use tenon_kit::{
    host_api::{ConfigKeys, Context},
    serving::Web,
};

use crate::{
    RhaiTool, ScriptError, ScriptLimits,
    api::{Declaration, DeclarationKind},
    error::place,
    handler::{Handler, ResultUse},
    hooks,
    program::Program,
    syntax::{self, Parsed},
};

/// An extension that is one file, `NAME.rhai`.
///
/// Making it only parses the file. Its top level runs when an agent is built with it, and declares
/// its hooks, tools and commands. Clones share the parsed file and nothing else.
#[derive(Clone)]
pub struct Script {
    name: String,
    parsed: Arc<Parsed>,
    limits: ScriptLimits,
}

impl Script {
    /// Reads and parses the file, which may be UTF-8 or UTF-16.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ScriptError> {
        let path = path.as_ref();
        let unreadable =
            |why| ScriptError::new(path, Position::NONE, format!("cannot read: {why}"));
        Self::from_text(path, tenon_text::read(path).map_err(unreadable)?)
    }

    /// Parses `text` as the content of the file `path`, which is not read.
    pub fn from_text(path: impl AsRef<Path>, text: impl AsRef<str>) -> Result<Self, ScriptError> {
        let path = path.as_ref();
        let nameless = || ScriptError::new(path, Position::NONE, "name the file NAME.rhai");
        let name = path.file_stem().and_then(|stem| stem.to_str());
        Ok(Self {
            name: name.ok_or_else(nameless)?.to_owned(),
            parsed: Arc::new(syntax::parse(path, text.as_ref())?),
            limits: ScriptLimits::default(),
        })
    }

    /// Which of its settings are secrets or paths. None of the script runs to tell this.
    pub fn config_keys(&self) -> &ConfigKeys {
        &self.parsed.config_keys
    }

    /// The paths of the routes that it may open with no login. None of the script runs to tell this.
    pub fn webhooks(&self) -> &[String] {
        &self.parsed.webhooks
    }

    /// Changes what each call may use.
    pub fn limits(mut self, change: impl FnOnce(&mut ScriptLimits)) -> Self {
        change(&mut self.limits);
        self
    }
}

impl Extension for Script {
    fn name(&self) -> &str {
        &self.name
    }

    fn source(&self) -> Option<String> {
        Some(self.parsed.path.display().to_string())
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        // The core refuses every key of a table that is not read.
        let config = if self.parsed.reads_config {
            ext.config()?
        } else {
            json!({})
        };
        let mut program = Program::new(&self.name, self.parsed.clone(), self.limits, config);
        let declared = program.load(ext.host().limits().hook_timeout)?;
        // By now the script has filled in its defaults.
        let settings = program.script.config.lock().clone();
        if settings != json!({}) && ext.host().trust() >= tenon_core::Trust::Contribute {
            ext.contribute(tenon_kit::bundled::SettingsSchema::like(&settings));
        }
        program.script.guest.host.get_or_init(|| ext.host());
        let program = Arc::new(program);
        let mut listeners = Vec::new();
        let handler = |function| Handler {
            program: program.clone(),
            function: Some(function),
            argument: None,
            result_use: ResultUse::Anything,
        };
        let mut web = Web::fed_by(program.script.guest.broadcaster.clone());
        for Declaration { name, at, kind } in declared {
            ext.at(place(&self.parsed.path, at));
            match kind {
                DeclarationKind::On(options, function) => {
                    listeners.push((name, options, handler(function)))
                }
                DeclarationKind::Follow(function) => hooks::follow(ext, handler(function)),
                DeclarationKind::Web(part) => web = crate::web::add(web, part, ext.host(), handler),
                DeclarationKind::Point(point) => _ = ext.define_json_point(point),
                DeclarationKind::Event(schema) => _ = ext.define_json_event(&name, schema),
                DeclarationKind::Command(description, function) => {
                    let handler = handler(function);
                    let run = move |line, run| command(handler.clone(), line, run);
                    ext.command(&name, &description, run);
                }
                DeclarationKind::Tool(declared, function) => {
                    ext.tool(RhaiTool {
                        declared: *declared,
                        handler: handler(function),
                    });
                }
            }
        }
        ext.at(self.parsed.path.display().to_string());
        web.public_folder(crate::web::folder(&self.parsed.path))
            .install(ext);
        ext.after_all(|ext| hooks::install(ext, listeners));
        Ok(())
    }
}

async fn command(handler: Handler, line: String, run: Run) -> Result<CommandReply, BoxError> {
    let time = Some(run.limits().hook_timeout);
    Ok(
        match handler.call(line.into(), Context::Run(run), time).await? {
            Value::Null => CommandReply::default(),
            Value::String(text) => text.into(),
            reply @ Value::Object(_) => ConfigError::parse(&reply)
                .map_err(|error| handler.error(format!("the command's reply: {error}")))?,
            other => other.to_string().into(),
        },
    )
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Script({})", self.parsed.path.display())
    }
}
