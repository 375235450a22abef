//! Rules: `NAME` or `NAME(pattern)`.

use std::fmt;

use serde::Serialize;
use tenon_core::ToolProfile;
use tenon_kit::{host::HostPattern, wildcard};
use tenon_text::one_line;

use crate::path_pattern::PathPattern;
use crate::shell::{CommandPattern, LinePattern};
use crate::word_list::listed;

/// The tool whose `command` is a shell line.
pub(crate) const SHELL: &str = "bash";
/// It reads only inside a skill's folder, so it does not ask when that is outside the workspace.
/// This goes by name, because any tool could claim the same in its profile.
pub(crate) const SKILL_READER: &str = "read_skill_file";
/// The tools whose rules have a path as their pattern.
pub(crate) const FILE_TOOLS: &str = "read_file write_file edit_file grep glob";
/// Stands where a tool's name would, in a rule that holds for a host whatever reaches it.
const HOST: &str = "host";
/// In bytes. `globset` panics on a pattern that outgrows its regular expressions.
pub(crate) const MAX_PATTERN: usize = 4096;

/// What a rule does with the calls that it matches. The weakest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// They run unasked.
    Allow,
    /// They need approval.
    Ask,
    /// They do not run.
    Deny,
}

impl Level {
    pub(crate) const ALL: [Self; 3] = [Self::Allow, Self::Ask, Self::Deny];

    /// The name of its list in the config.
    pub fn key(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub level: Level,
    /// As its author wrote it.
    pub text: String,
    /// The file of another agent's that it is from.
    pub file: Option<String>,
    /// Its author's reason for it.
    pub justification: Option<String>,
    pub subject: Subject,
    /// `None` covers every call of the tool.
    pub pattern: Option<Pattern>,
    /// Unlike other rules of a file tool, it does not hold for commands and other tools.
    pub is_for_own_tool: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Subject {
    /// The tools whose names fit this.
    Tools(String),
    /// The tools that start a sub-agent whose name fits this.
    SubAgents(String),
    Hosts(HostPattern),
}

/// What a pattern is matched against depends on the call, so it is read in each way that it can be.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pattern {
    pub text: String,
    pub command: Option<CommandPattern>,
    pub line: Option<LinePattern>,
    pub path: Option<PathPattern>,
    pub host: Option<HostPattern>,
}

impl Rule {
    /// Reads a rule; the error says what is wrong with it.
    pub fn parse(level: Level, text: &str) -> Result<Self, String> {
        let (tool, pattern) = split(text)?;
        check_name(tool)?;
        if tool == HOST {
            let hosts = HostPattern::parse(pattern.unwrap_or("*"))?;
            return Ok(Self::new(level, text, Subject::Hosts(hosts)));
        }
        let pattern = pattern.map(|pattern| Pattern::parse(level, tool, pattern));
        Ok(Self {
            pattern: pattern.transpose()?,
            ..Self::new(level, text, Subject::Tools(tool.to_owned()))
        })
    }

    /// A rule with no pattern.
    pub fn new(level: Level, text: &str, subject: Subject) -> Self {
        Self {
            level,
            text: text.trim().to_owned(),
            file: None,
            justification: None,
            subject,
            pattern: None,
            is_for_own_tool: false,
        }
    }

    pub fn restricts(&self) -> bool {
        self.level != Level::Allow
    }

    pub fn is_for(&self, tool: &str) -> bool {
        matches!(&self.subject, Subject::Tools(names) if wildcard::matches(names, tool))
    }

    /// As [`is_for`](Self::is_for), by any of the names that the tool goes by.
    pub fn is_for_tool(&self, tool: &str, profile: &ToolProfile) -> bool {
        let starts_one = |names: &str| {
            let mut agents = profile.sub_agent.iter();
            agents.any(|agent| wildcard::matches(names, agent))
        };
        self.is_for(tool)
            || profile.full_name.iter().any(|name| self.is_for(name))
            || matches!(&self.subject, Subject::SubAgents(names) if starts_one(names))
    }

    pub fn command(&self) -> Option<&CommandPattern> {
        self.pattern.as_ref()?.command.as_ref()
    }

    /// The hosts that it is about when `tool` reaches them.
    pub fn hosts(&self, tool: &str, profile: &ToolProfile) -> Option<&HostPattern> {
        match &self.subject {
            Subject::Hosts(hosts) => Some(hosts),
            _ if self.is_for_tool(tool, profile) => self.pattern.as_ref()?.host.as_ref(),
            _ => None,
        }
    }
}

/// A rule's name, and its pattern unless that covers everything.
pub(crate) fn split(text: &str) -> Result<(&str, Option<&str>), String> {
    let Some((tool, rest)) = text.trim().split_once('(') else {
        return Ok((text.trim(), None));
    };
    match rest.strip_suffix(')').ok_or("it must end with `)`")?.trim() {
        "" => Err(format!(
            "its pattern is empty; `{tool}` alone covers every call"
        )),
        pattern if pattern.len() > MAX_PATTERN => {
            Err(format!("its pattern is over {MAX_PATTERN} bytes"))
        }
        "*" => Ok((tool, None)),
        pattern => Ok((tool, Some(pattern))),
    }
}

fn check_name(tool: &str) -> Result<(), String> {
    let in_name = |c: char| c.is_alphanumeric() || "_-.*".contains(c);
    if tool.is_empty() || !tool.chars().all(in_name) {
        return Err("write a tool's name, alone or with a pattern: `bash(git status*)`".into());
    }
    // Such a rule would never match, and a deny rule must not fail unnoticed.
    let letters = |name: &str| name.to_lowercase().replace(['_', '-', '.'], "");
    let mut bundled = FILE_TOOLS
        .split(' ')
        .chain([SHELL, HOST, "web_fetch", "web_search"]);
    let meant = match bundled.find(|name| letters(name) == letters(tool)) {
        Some(name) => name,
        _ if tool == "Read" => "read_file",
        _ if tool == "Write" => "write_file",
        _ if tool == "Edit" => "edit_file",
        _ => tool,
    };
    if meant == tool {
        Ok(())
    } else {
        Err(format!("the tool is called `{meant}`"))
    }
}

/// How a reason names the rule.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = one_line(&self.text, 120);
        write!(f, "the {} rule `{text}`", self.level.key())?;
        if let Some(file) = &self.file {
            write!(f, " of {}", one_line(file, 160))?;
        }
        let mut reasons = self.justification.iter();
        reasons.try_for_each(|why| write!(f, " ({})", one_line(why, 300)))
    }
}

impl Pattern {
    fn parse(level: Level, tool: &str, text: &str) -> Result<Self, String> {
        let restricts = level != Level::Allow;
        let mut pattern = Self {
            text: text.to_owned(),
            ..Self::default()
        };
        if wildcard::matches(tool, SHELL) {
            match CommandPattern::parse(text) {
                Ok(command) => pattern.command = Some(with_home(&command)),
                Err(_) if restricts && pattern.shell_argument().is_some() => {}
                Err(why) if tool == SHELL => return Err(why),
                Err(_) => {}
            }
        }
        if tool != SHELL {
            match PathPattern::parse(text, restricts) {
                Err(why) if listed(FILE_TOOLS, tool) => return Err(why),
                path => pattern.path = path.ok(),
            }
            let host = text.strip_prefix("domain:").unwrap_or(text);
            pattern.host = HostPattern::parse(host).ok();
        }
        Ok(pattern)
    }

    /// The argument and the pattern for its value, if it has the form `NAME=pattern`.
    pub fn argument(&self) -> Option<(&str, &str)> {
        let in_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
        self.text
            .split_once('=')
            .filter(|(name, _)| !name.is_empty() && name.chars().all(in_name))
    }

    /// The same for the shell's own options, as in `bash(unconfined=true)`.
    pub fn shell_argument(&self) -> Option<(&str, &str)> {
        let is_option = |name| listed("unconfined background hosts timeout", name);
        let argument = self.argument().filter(|(name, _)| is_option(name));
        argument.filter(|_| self.command.is_none())
    }
}

fn with_home(command: &CommandPattern) -> CommandPattern {
    let home = std::env::home_dir();
    command.with_home(home.as_ref().and_then(|home| home.to_str()).unwrap_or("~"))
}
