//! Puts servers on an agent.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

use futures_util::future::join_all;
use tenon_core::{
    BoxError, CancellationToken, CommandReply, CommandSource, ConfigError, ContextProvider,
    ContextResult, Extension, Installer, Outcome, Run, RunEnd, Tool, ToolSource, async_trait,
    point::{Context, ContextReply},
};
use tenon_kit::{Variables, point::Protected, serving::CommandAudience};

use crate::{
    Error, McpFile, Server, Servers,
    client::Method,
    config::{Secrets, Table},
    offer::{names, prompt},
    remote::{Remote, ServerContext},
    servers::Shared,
};

pub(crate) const NAME: &str = "mcp";

/// The extension `mcp`: its servers' tools, prompts and instructions. See the [crate's example](crate).
#[derive(Clone)]
#[must_use]
pub struct Mcp {
    name: String,
    servers: BTreeMap<String, Server>,
    folder: Option<PathBuf>,
    variables: Variables,
    hidden: Vec<String>,
    env: BTreeMap<String, String>,
    logins: Option<PathBuf>,
    startup_wait: Duration,
}

impl Default for Mcp {
    fn default() -> Self {
        Self {
            name: NAME.into(),
            servers: BTreeMap::new(),
            folder: None,
            variables: Variables::default(),
            hidden: Vec::new(),
            env: BTreeMap::new(),
            logins: None,
            startup_wait: Duration::from_secs(5),
        }
    }
}

impl Mcp {
    /// Adds a server, in place of any other of that name.
    pub fn server(mut self, name: impl Into<String>, server: Server) -> Self {
        self.servers.insert(name.into(), server);
        self
    }

    /// Adds the servers of a `.mcp.json`.
    pub fn file(mut self, file: McpFile) -> Self {
        self.servers.extend(file.servers);
        self
    }

    /// Renames the extension, so that an agent can have a second one.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// How the names of a server's tools begin, unless its name and another's are alike.
    pub(crate) fn prefix_of(server: &str) -> String {
        names::prefixes(&[server]).concat()
    }

    /// Where programs start, unless they come from a file: by default, the current folder.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = Some(folder.into());
        self
    }

    /// Reads `${VAR}` through `variables` instead of from the process.
    pub fn variables(
        mut self,
        variables: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.variables = Variables::new(variables);
        self
    }

    /// Keeps these variables from programs, unless an entry's `env` passes them.
    pub fn hide_env(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.hidden.extend(names.into_iter().map(Into::into));
        self
    }

    /// Sets these variables for every program, and for `${VAR}`.
    pub fn env(mut self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        self.env.extend(variables);
        self
    }

    /// Where OAuth tokens are kept. Without it there is no login.
    pub fn logins_in(mut self, folder: impl Into<PathBuf>) -> Self {
        self.logins = Some(folder.into());
        self
    }

    /// How long the first step waits for servers that are starting: 5 seconds.
    pub fn startup_wait(mut self, wait: Duration) -> Self {
        self.startup_wait = wait;
        self
    }

    /// Its servers, for use without an agent. None is started yet.
    pub fn servers(self) -> Result<Servers, Error> {
        let env = self.env.clone();
        let inherited = self.variables;
        let lookup = move |name: &str| env.get(name).cloned().or_else(|| inherited.get(name));
        let shared = Arc::new(Shared {
            variables: Variables::new(lookup),
            env: self.env,
            folder: self.folder.clone(),
            host: Default::default(),
            hidden: self.hidden,
            logins: self.logins,
            closing: CancellationToken::new(),
        });
        let own: Vec<_> = self.servers.keys().map(String::as_str).collect();
        let mut all = Vec::new();
        for (prefix, (name, mut entry)) in names::prefixes(&own).into_iter().zip(self.servers) {
            let wrong = |error| Error::new(format!("MCP server `{name}`: {error}"));
            entry.check().map_err(wrong)?;
            entry.folder = entry.folder.or_else(|| self.folder.clone());
            all.push(Remote::new(ServerContext {
                name,
                prefix,
                entry,
                secrets: Secrets::default(),
                shared: shared.clone(),
            }));
        }
        Ok(Servers::new(all, self.startup_wait))
    }

    /// As a context provider, which gives each run the tools and instructions that there are when
    /// it begins.
    pub fn provider(self) -> Result<McpProvider, Error> {
        self.servers().map(McpProvider)
    }

    fn with_table(mut self, table: Table) -> Result<Self, ConfigError> {
        for (name, mut server) in table.servers {
            server
                .check()
                .map_err(|error| error.under(["servers", &name]))?;
            if let Some(old) = self.servers.remove(&name) {
                server.folder = old.folder;
                server.project = old.project;
                server.refusal = old.refusal;
            }
            self.servers.insert(name, server);
        }
        self.startup_wait = table.startup_wait.unwrap_or(self.startup_wait);
        Ok(self)
    }
}

impl Extension for Mcp {
    fn name(&self) -> &str {
        &self.name
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let servers = Arc::new(self.with_table(ext.config()?)?.servers()?);
        servers.put_on(&ext.host());
        ext.contribute(servers.clone());
        for remote in servers.enabled() {
            for path in remote.context.entry.protected_paths() {
                ext.contribute(Protected::new(path));
            }
        }
        if servers.enabled().next().is_none() {
            return Ok(());
        }
        let source = Source(servers.clone());
        ext.tool_source(source.clone())
            .command_source(source.clone())
            .contribute(CommandAudience::Admins);
        let ending = servers.clone();
        ext.finally(async move |end: &RunEnd| {
            if end.outcome != Outcome::Waiting {
                ending
                    .enabled()
                    .for_each(|it| it.waiting.forget(&end.session));
            }
            Ok(())
        });
        let name = ext.host().name().to_owned();
        ext.command(&name, "Show the MCP servers and their prompts", {
            let source = source.clone();
            async move |_: String| Ok(source.overview().await)
        });
        ext.on(async move |_: &Context, run: Run| {
            source.0.start_and_refresh(&run).await;
            let mut reply = ContextReply::default();
            reply.instructions = source.0.instructions();
            Ok(reply)
        });
        let closing = ext.host().closing();
        ext.task(async move {
            closing.cancelled().await;
            servers.close().await;
            Ok(())
        });
        Ok(())
    }
}

#[derive(Clone)]
struct Source(Arc<Servers>);

impl Source {
    async fn overview(&self) -> String {
        let mut lines = Vec::new();
        for status in self.0.statuses().await {
            let tools = || format!("{} tools", status.tools.len());
            let detail = status.error.clone().unwrap_or_else(tools);
            lines.push(format!("{}: {}; {detail}", status.name, status.state));
        }
        let commands = self.commands().into_iter();
        lines.extend(commands.map(|(name, about)| format!("/{name}  {about}")));
        lines.join("\n")
    }
}

#[async_trait]
impl ToolSource for Source {
    async fn tools(&self, run: &Run) -> Result<Vec<Arc<dyn Tool>>, BoxError> {
        // Outside a session no step follows, so only what was waited for is started.
        if !run.session().is_empty() {
            self.0.start_and_refresh(run).await;
        }
        Ok(self.0.offered(run))
    }

    async fn wait_for(&self, tool: Option<&str>, _: &Run) {
        let is_wanted = |r: &&Arc<Remote>| tool.is_none_or(|t| t.starts_with(&r.context.prefix));
        let each = self.0.enabled().filter(is_wanted).map(|remote| async move {
            remote.start(false);
            if remote.wait_for_start().await.is_ok() {
                remote.refresh().await;
            }
        });
        join_all(each).await;
    }
}

#[async_trait]
impl CommandSource for Source {
    fn commands(&self) -> Vec<(String, String)> {
        let catalogs: Vec<_> = self.0.enabled().map(|remote| remote.catalog()).collect();
        let prompts = catalogs.iter().flat_map(|catalog| &catalog.prompts);
        prompts
            .map(|prompt| (prompt.command.clone(), prompt.description()))
            .collect()
    }

    fn claims(&self, name: &str) -> bool {
        self.0.owner(name).is_some()
    }

    async fn execute(&self, name: &str, line: &str, run: Run) -> Result<CommandReply, BoxError> {
        let remote = self.0.owner(name).ok_or("no MCP server has it")?;
        let describe = |error| remote.describe(&error);
        remote.connection().await.map_err(describe)?;
        remote.refresh().await;
        let catalog = remote.catalog();
        let Some(found) = catalog.prompts.iter().find(|prompt| prompt.command == name) else {
            let known = catalog.prompts.iter().map(|prompt| prompt.command.as_str());
            let hint = tenon_text::did_you_mean(name, known);
            return Err(describe(Error::new(format!("it has no such prompt{hint}"))).into());
        };
        let result = remote
            .ask(Method::GetPrompt, &found.params(line)?, &run)
            .await;
        match prompt::as_message(&result.map_err(describe)?, &remote.context.secrets) {
            text if text.trim().is_empty() => Ok("The prompt is empty.".into()),
            text => {
                run.mark_prompt_outside(&format!("/{name} {line}"));
                Ok(CommandReply::prompt(text))
            }
        }
    }
}

/// From [`Mcp::provider`].
pub struct McpProvider(Servers);

#[async_trait]
impl ContextProvider for McpProvider {
    fn name(&self) -> &str {
        "mcp-provider"
    }

    async fn on_invoking(&self, run: &Run) -> Result<ContextResult, BoxError> {
        self.0.start_and_refresh(run).await;
        let mut result = ContextResult::default();
        result.tools = self.0.offered(run);
        result.instructions = self.0.instructions();
        Ok(result)
    }
}
