//! Keeps hundreds of tools from filling the context.

mod rank;
mod relay;

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tenon_core::{
    BoxError, ConfigError, Extension, Hook, Installer, Output, Run, Tool, ToolProfile, async_trait,
    model::{Request, ToolSpec},
    point::{Context, ContextReply, RequestReply},
    schema_of,
};
use tenon_kit::wildcard;

pub(crate) use self::relay::RELAY;
use self::relay::Relay;

pub(crate) const TOOL: &str = "search_tools";
/// After the hooks that hide tools, which a search must not find.
const PRIORITY: i32 = 90;
const DEFAULT_RESULTS: usize = 5;
const MAX_GROUPS: usize = 30;

/// Past a number of tools, a request has only some of their schemas, and the model finds others
/// with `search_tools` and calls them through `use_tool`. The list of tools so never changes, which
/// would empty the provider's cache. Its table is `[ext.tool-search]`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolSearch {
    /// With more tools than this, the model looks them up.
    #[schemars(extend("x-zh" = "工具多于此数时，由模型自行查找。"))]
    threshold: Option<usize>,
    /// Tools that are always on offer.
    #[schemars(extend("x-zh" = "始终提供的工具。"))]
    keep: Vec<String>,
}

impl ToolSearch {
    /// How many tools are sent whole: 40.
    pub fn threshold(mut self, tools: usize) -> Self {
        self.threshold = Some(tools);
        self
    }

    /// Always sends the tools of this name, in which `*` stands for any text.
    pub fn keep(mut self, name: impl Into<String>) -> Self {
        self.keep.push(name.into());
        self
    }

    fn max_tools(&self) -> usize {
        self.threshold.unwrap_or(40)
    }

    /// The tools that only a search shows: those of MCP servers and APIs,
    /// whose names have `__`, and ordinary tools beyond half of the threshold.
    fn searchable<'a>(&self, tools: &'a [Arc<ToolSpec>]) -> Vec<&'a Arc<ToolSpec>> {
        let is_kept = |name: &str| self.keep.iter().any(|keep| wildcard::matches(keep, name));
        let mut ordinary = 0;
        let is_searchable = |tool: &&Arc<ToolSpec>| {
            let name = tool.name.as_str();
            ordinary += usize::from(!name.contains("__") && !is_own(name));
            !is_own(name)
                && !is_kept(name)
                && (name.contains("__") || ordinary > self.max_tools() / 2)
        };
        tools.iter().filter(is_searchable).collect()
    }

    async fn context(&self, run: &Run) -> Result<Option<ContextReply>, BoxError> {
        let mut tools = run.tools().await?;
        tools.retain(|tool| !is_own(&tool.name));
        // A run that names its tools is offered just those.
        let is_needed = tools.len() > self.max_tools() && run.options().tools.is_none();
        let reply = is_needed.then(|| {
            let groups = groups(self.searchable(&tools));
            ContextReply::instructions(format!(
                "More tools exist than are listed ({groups}). Find them with {TOOL}."
            ))
        });
        *run.run_scratch::<Catalogue>().0.lock() = is_needed.then_some(tools);
        Ok(reply)
    }

    fn request(&self, request: &Request, run: &Run) -> Option<RequestReply> {
        let own_tools = request.tools.iter().filter(|tool| is_own(&tool.name));
        if request.purpose != Request::STEP || own_tools.count() < 2 {
            return None;
        }
        *run.run_scratch::<Catalogue>().0.lock() = Some(request.tools.clone());
        let searchable = self.searchable(&request.tools);
        let names: Vec<_> = searchable.iter().map(|tool| tool.name.clone()).collect();
        let mut reply = RequestReply::defer_tools(names);
        reply.relay = Some(RELAY.to_owned());
        Some(reply)
    }
}

fn is_own(tool: &str) -> bool {
    tool == TOOL || tool == RELAY
}

/// The tools of the latest request, if they are too many.
#[derive(Default)]
struct Catalogue(Mutex<Option<Vec<Arc<ToolSpec>>>>);

/// Such as `mcp__github: 93, other: 4`.
fn groups<'a>(tools: impl IntoIterator<Item = &'a Arc<ToolSpec>>) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for tool in tools {
        let group = match tool.name.rsplit_once("__") {
            Some((group, _)) => group,
            None if tool.profile.sub_agent.is_some() => "sub-agents",
            None => "other",
        };
        *counts.entry(group).or_default() += 1;
    }
    let named = counts
        .iter()
        .take(MAX_GROUPS)
        .map(|(group, count)| format!("{group}: {count}"));
    let more = (counts.len() > MAX_GROUPS).then(|| "…".to_owned());
    named.chain(more).collect::<Vec<_>>().join(", ")
}

impl Extension for ToolSearch {
    fn name(&self) -> &str {
        "tool-search"
    }

    fn install(mut self, ext: &mut Installer) -> Result<(), BoxError> {
        let table: Self = ext.config()?;
        self.threshold = table.threshold.or(self.threshold);
        self.keep.extend(table.keep);
        if self.max_tools() == 0 {
            return Err(ConfigError::new(["threshold"], "must be more than zero").into());
        }
        let search = Arc::new(self);
        let late = Hook::new().priority(PRIORITY);
        ext.tool(Search(search.max_tools())).tool(Relay);
        let asked = search.clone();
        ext.on_with(late, async move |_: &Context, run: Run| {
            asked.context(&run).await
        });
        ext.on_with(
            late.guards_nothing(),
            async move |request: &Request, run: Run| Ok(search.request(request, &run)),
        );
        Ok(())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Query {
    /// Words for what the tool should do, or its exact name.
    query: String,
    /// How many to show: 5 by default.
    #[schemars(range(min = 1))]
    limit: Option<usize>,
}

/// The `search_tools` tool, with the most tools that one search may show.
struct Search(usize);

#[async_trait]
impl Tool for Search {
    fn name(&self) -> &str {
        TOOL
    }

    fn description(&self) -> &str {
        "Finds tools that are not listed, and shows their arguments."
    }

    fn profile(&self) -> ToolProfile {
        ToolProfile::default()
            .title("Search tools")
            .summary("{query}")
    }

    fn parameters(&self) -> Value {
        schema_of::<Query>()
    }

    fn read_only(&self, _: &Value) -> bool {
        true
    }

    /// After a resume, a pending search may run before any step has counted the tools.
    fn enabled(&self, run: &Run) -> bool {
        let is_called = || {
            run.history()
                .last()
                .is_some_and(|m| m.calls().any(|c| c.name == TOOL))
        };
        run.run_scratch::<Catalogue>().0.lock().is_some() || is_called()
    }

    async fn execute(&self, args: Value, run: Run) -> Result<Output, BoxError> {
        let Query { query, limit } = serde_json::from_value(args)?;
        let known = run.run_scratch::<Catalogue>().0.lock().clone();
        let mut tools = match known {
            Some(tools) => tools,
            None => run.tools().await?,
        };
        tools.retain(|tool| !is_own(&tool.name));
        let mut found = rank::rank(&query, &tools);
        let matching = found.len();
        found.truncate(limit.unwrap_or(DEFAULT_RESULTS).min(self.0));
        if found.is_empty() {
            let groups = groups(&tools);
            return Ok(format!(
                "No tool matches. Try other words, in English too. There are: {groups}."
            )
            .into());
        }
        let heading = format!(
            "The best {} of {matching} matches. Call one with {RELAY}:",
            found.len()
        );
        let line = |tool: &&Arc<ToolSpec>| {
            let ToolSpec {
                name,
                description,
                parameters,
                ..
            } = &***tool;
            format!("{name}: {description}\nArguments: {parameters}")
        };
        let lines: Vec<_> = [heading]
            .into_iter()
            .chain(found.iter().map(line))
            .collect();
        Ok(lines.join("\n\n").into())
    }
}
