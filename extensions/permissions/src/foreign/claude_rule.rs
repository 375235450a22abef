//! A rule as Claude Code writes it, in Tenon's terms.

use std::net::IpAddr;
use std::path::Path;

use tenon_core::ToolProfile;
use tenon_kit::{host::split_port, wildcard};

use crate::path_pattern::Base;
use crate::rule::{self, Level, Rule, SHELL, Subject};
use crate::shell::LinePattern;
use crate::word_list::listed;

/// Claude Code's tools, and the one that does the work of each here, followed by its helpers.
const TOOLS: &[(&str, &[&str])] = &[
    ("Bash", &[SHELL, "job"]),
    ("Read", &["read_file"]),
    ("Edit", &["edit_file"]),
    ("MultiEdit", &["edit_file"]),
    ("Write", &["write_file"]),
    ("Grep", &["grep"]),
    ("Glob", &["glob"]),
    ("LS", &["glob"]),
    ("WebFetch", &["web_fetch"]),
    ("WebSearch", &["web_search"]),
    ("Skill", &["load_skill", "read_skill_file", "find_skills"]),
    ("SlashCommand", &["load_skill"]),
    ("TodoWrite", &["update_plan"]),
    ("BashOutput", &["job"]),
    ("TaskOutput", &["job"]),
    ("NotebookEdit", &[]),
    ("NotebookRead", &[]),
    ("Agent", &[]),
    ("Task", &[]),
];
/// Its other tools. Nothing here does what they do, so there is nothing for their rules to stop.
const WITHOUT_COUNTERPART: &str = "PowerShell Cd LSP Monitor KillShell KillBash AskUserQuestion \
    Task* Todo* Cron* Team* *PlanMode *Worktree *McpResource* ToolSearch SendMessage EndConversation \
    Artifact Workflow PushNotification RemoteTrigger ScheduleWakeup";
/// The options of its `Bash`, and their names here.
const SHELL_OPTIONS: [(&str, &str); 2] = [
    ("run_in_background", "background"),
    ("dangerouslyDisableSandbox", "unconfined"),
];

/// Where a rule's paths start.
pub(crate) struct Anchors<'a> {
    /// For `/path`.
    pub roots: Vec<&'a Path>,
    /// For `path`, beside the working folder.
    pub project: Option<&'a Path>,
}

#[derive(Clone, Debug)]
pub(crate) struct ClaudeRule {
    name: String,
    pattern: Option<String>,
}

impl ClaudeRule {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (name, pattern) = rule::split(text.strip_suffix("()").unwrap_or(text))?;
        let name = name.trim_end();
        if name.is_empty() || name.contains([' ', '|', ',']) {
            return Err("write one tool's name, alone or with a pattern: `Bash(git *)`".into());
        }
        // `read(.env)` is plainly meant for `Read`, and Tenon's `bash` is the same as `Bash`.
        let known = TOOLS
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name));
        Ok(Self {
            name: known.map_or(name, |(known, _)| known).to_owned(),
            pattern: pattern.map(str::to_owned),
        })
    }

    /// Whether it names this tool, whatever else its pattern would hold for.
    pub fn names(&self, tool: &str, profile: &ToolProfile) -> bool {
        if self.is_for_sub_agents() {
            let is_named = |agent: &String| self.agents().any(|it| wildcard::matches(it, agent));
            return profile.sub_agent.iter().any(is_named);
        }
        let names = self.tool_names();
        let is_named = |own: &str| names.iter().any(|name| wildcard::matches(name, own));
        is_named(tool) || profile.full_name.as_deref().is_some_and(is_named)
    }

    /// Whether it covers every call of the tools that it [names](Self::names).
    pub fn is_only_name(&self) -> bool {
        self.pattern.is_none() || self.is_for_sub_agents()
    }

    /// Whether its pattern says nothing of this tool, which only serves the one that it is for, as
    /// `job` serves `bash`.
    pub fn is_helper(&self, tool: &str) -> bool {
        let tools = TOOLS.iter().find(|(known, _)| *known == self.name);
        tools.is_some_and(|(_, tools)| tools.iter().skip(1).any(|helper| *helper == tool))
    }

    fn is_for_sub_agents(&self) -> bool {
        listed("Agent Task", &self.name)
    }

    fn agents(&self) -> impl Iterator<Item = &str> {
        self.pattern
            .as_deref()
            .unwrap_or("*")
            .split(',')
            .map(str::trim)
            // Claude Code's built-in agent, whose counterpart here is in lower case.
            .flat_map(|name| std::iter::once(name).chain((name == "Explore").then_some("explore")))
    }

    /// Patterns for the names of its tools here.
    fn tool_names(&self) -> Vec<String> {
        let name = &self.name;
        let known = TOOLS
            .iter()
            .filter(|(known, _)| wildcard::matches(name, known));
        let is_known = known.clone().next().is_some() && !name.contains('*');
        let mut names: Vec<String> = known
            .flat_map(|(_, tools)| *tools)
            .map(|it| (*it).into())
            .collect();
        match name.strip_prefix("mcp__") {
            Some(server) if !server.contains("__") && !server.ends_with('*') => {
                names.push(format!("{name}__*"));
            }
            _ if name == "*" => names = vec![name.clone()],
            _ if is_known || listed(WITHOUT_COUNTERPART, name) => {}
            _ => names.push(name.clone()),
        }
        names
    }

    /// The rules that do the same here. There are none for a tool that Tenon lacks.
    pub fn rules(&self, level: Level, anchors: &Anchors<'_>) -> Result<Vec<Rule>, String> {
        let restricts = level != Level::Allow;
        let one = |text: &str| Ok(vec![Rule::parse(level, text)?]);
        match (self.name.as_str(), self.pattern.as_deref()) {
            ("Agent" | "Task", Some(pattern)) if is_agent_option(pattern) => {
                Err("a call of a sub-agent has no such option here".into())
            }
            ("Agent" | "Task", _) => {
                let rule = |name: &str| Rule::new(level, name, Subject::SubAgents(name.into()));
                Ok(self.agents().map(rule).collect())
            }
            ("Bash", None) => one(SHELL),
            ("Bash", Some(pattern)) => shell_rule(level, pattern).map(|rule| vec![rule]),
            // Unlike Tenon's rule for the whole tool, it leaves `.git` and `.claude` protected.
            ("Edit" | "MultiEdit" | "Write", None) if !restricts => {
                file_rules(level, Access::Write, "//**", anchors)
            }
            ("Edit", None) => one("write_file"),
            ("Write" | "MultiEdit", None) => {
                let rules = self.other_rules(level)?;
                Ok(rules.into_iter().map(for_own_tool).collect())
            }
            ("Read" | "NotebookRead", Some(path)) => file_rules(level, Access::Read, path, anchors),
            ("Edit" | "MultiEdit" | "NotebookEdit" | "Write", Some(path)) => {
                file_rules(level, Access::Write, path, anchors)
            }
            ("Grep", Some(path)) => file_rules(level, Access::Tool("grep"), path, anchors),
            ("Glob" | "LS", Some(path)) => file_rules(level, Access::Tool("glob"), path, anchors),
            ("WebFetch", Some(pattern)) if pattern.starts_with("domain") => {
                web_rules(level, pattern)
            }
            ("Skill" | "SlashCommand", Some(skill)) => {
                let skill = skill
                    .strip_suffix(" *")
                    .or(skill.strip_suffix(":*"))
                    .unwrap_or(skill);
                one(&format!(
                    "load_skill(name={})",
                    skill.trim_start_matches('/')
                ))
            }
            _ => self.other_rules(level),
        }
    }

    fn other_rules(&self, level: Level) -> Result<Vec<Rule>, String> {
        let name = &self.name;
        let server = name
            .strip_prefix("mcp__")
            .and_then(|rest| rest.split_once("__"));
        let names_server = server.is_some_and(|(server, _)| !server.contains('*'));
        if level == Level::Allow && name.contains('*') && !names_server {
            return Err("in an allow rule, `*` may only follow `mcp__SERVER__`".into());
        }
        let names = self.tool_names();
        if names.contains(name)
            && name.starts_with(char::is_uppercase)
            && !name.contains(['_', '*'])
        {
            let hint = tenon_text::did_you_mean(name, TOOLS.iter().map(|(known, _)| *known));
            return Err(format!("Tenon does not know this tool{hint}"));
        }
        let pattern = self
            .pattern
            .as_deref()
            .map(|pattern| match parameter(pattern) {
                Some((name, value)) if !value.starts_with("//") => format!("({name}={value})"),
                _ => format!("({pattern})"),
            });
        let pattern = pattern.unwrap_or_default();
        let rule = |name: &String| Rule::parse(level, &format!("{name}{pattern}"));
        names.iter().map(rule).collect()
    }
}

/// The name and the value of `name:value`.
fn parameter(pattern: &str) -> Option<(&str, &str)> {
    let (name, value) = pattern.split_once(':')?;
    let name = name.trim();
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    is_name.then(|| (name, value.trim()))
}

fn is_agent_option(pattern: &str) -> bool {
    let options = "model isolation run_in_background subagent_type prompt description";
    parameter(pattern).is_some_and(|(name, _)| listed(options, name))
}

fn for_own_tool(mut rule: Rule) -> Rule {
    rule.is_for_own_tool = true;
    rule
}

fn shell_rule(level: Level, pattern: &str) -> Result<Rule, String> {
    let restricts = level != Level::Allow;
    let pattern = match parameter(pattern).filter(|_| restricts) {
        Some(("command", line)) if line != "*" => line.to_owned(),
        Some((name, value)) => match SHELL_OPTIONS.iter().find(|(known, _)| *known == name) {
            Some((_, own)) => format!("{own}={value}"),
            None => pattern.to_owned(),
        },
        None => pattern.to_owned(),
    };
    // In a pattern of Tenon's, a variable stands for any text, which is more than its author meant.
    let with_home = pattern.replace("${HOME}", "~").replace("$HOME", "~");
    let parsed = if with_home.contains(['$', '`']) {
        Err("what a variable or a substitution holds is not known in time".to_owned())
    } else {
        Rule::parse(level, &format!("{SHELL}({with_home})"))
    };
    if !restricts || parsed.is_ok() && with_home == pattern {
        return parsed;
    }
    let mut rule =
        parsed.unwrap_or_else(|_| Rule::new(level, &pattern, Subject::Tools(SHELL.into())));
    rule.pattern.get_or_insert_default().line = Some(LinePattern::new(&pattern));
    Ok(rule)
}

fn web_rules(level: Level, pattern: &str) -> Result<Vec<Rule>, String> {
    let domain = parameter(pattern).map_or(pattern, |(_, domain)| domain);
    if domain == "*" {
        return Ok(vec![Rule::parse(level, "web_fetch")?]);
    }
    let for_any_tool = Rule::parse(level, &format!("host({domain})"))?;
    if level != Level::Allow {
        return Ok(vec![for_any_tool]);
    }
    if domain.strip_prefix("*.").unwrap_or(domain).contains('*') {
        return Err(
            "in an allow rule, `*` may only begin the domain, as in `*.example.com`".into(),
        );
    }
    // Fetching a local page is not meant to open this machine's services to commands.
    let (host, _) = split_port(domain);
    let is_local = host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok();
    let mut rules = vec![Rule::parse(level, &format!("web_fetch({domain})"))?];
    rules.extend((!is_local).then_some(for_any_tool));
    Ok(rules)
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
    Tool(&'static str),
}

fn file_rules(
    level: Level,
    access: Access,
    path: &str,
    anchors: &Anchors<'_>,
) -> Result<Vec<Rule>, String> {
    if path.starts_with('!') {
        return Err("a rule cannot make an exception to another".into());
    }
    let (path, bases) = anchored(path, level != Level::Allow, anchors);
    let mut rules = Vec::new();
    for base in bases {
        let rule = |tool| path_rule(level, tool, &path, base.clone());
        match (access, level) {
            // What may not be read may not be replaced either.
            (Access::Read, Level::Deny) => {
                rules.extend([rule("read_file")?, for_own_tool(rule("write_file")?)]);
            }
            (Access::Read, _) => rules.push(rule("read_file")?),
            (Access::Write, Level::Allow) => {
                rules.extend([rule("write_file")?, rule("edit_file")?])
            }
            (Access::Write, _) => rules.push(rule("write_file")?),
            (Access::Tool(tool), _) => rules.push(rule(tool)?),
        }
    }
    Ok(rules)
}

/// A path in the style of `.gitignore` as Tenon writes it, and where it starts.
fn anchored(path: &str, restricts: bool, anchors: &Anchors<'_>) -> (String, Vec<Base>) {
    if let Some(absolute) = path.strip_prefix("//") {
        return (format!("/{absolute}"), vec![Base::Workspace]);
    }
    if path.starts_with('/') {
        let bases = anchors
            .roots
            .iter()
            .map(|root| Base::Only(root.to_path_buf()));
        return (format!(".{path}"), bases.collect());
    }
    let folder = path.strip_suffix("/**").filter(|_| restricts);
    let is_one_name = !folder.unwrap_or(path).trim_end_matches('/').contains('/');
    let path = match path {
        _ if path == "~" || path.starts_with("~/") => path.to_owned(),
        _ if is_one_name && !path.starts_with("**") && !is_dots(path) => format!("./**/{path}"),
        _ => format!("./{path}"),
    };
    let project = anchors
        .project
        .map(|root| Base::WorkspaceAnd(root.to_owned()));
    (path, vec![project.unwrap_or_default()])
}

fn is_dots(path: &str) -> bool {
    matches!(path.split('/').next(), Some("." | ".."))
}

pub(super) fn path_rule(level: Level, tool: &str, path: &str, base: Base) -> Result<Rule, String> {
    let mut rule = Rule::parse(level, &format!("{tool}({path})"))?;
    let pattern = rule.pattern.as_mut();
    if let Some(path) = pattern.and_then(|pattern| pattern.path.as_mut()) {
        path.set_base(base);
    }
    Ok(rule)
}
