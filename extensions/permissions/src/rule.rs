//! Rules: `NAME` or `NAME(pattern)`.

use std::fmt;

use tenon_kit::wildcard;

use crate::path_pattern::PathPattern;
use crate::shell::CommandPattern;
use crate::word_list::listed;

/// The tool whose `command` is a shell line.
pub(crate) const SHELL: &str = "bash";
/// It reads only inside a skill's folder, so it does not ask when that is outside the workspace.
/// This goes by name, because any tool could claim the same in its profile.
pub(crate) const SKILL_READER: &str = "read_skill_file";
/// The tools whose rules have a path as their pattern.
pub(crate) const FILE_TOOLS: &str = "read_file write_file edit_file grep glob";
/// In bytes. `globset` panics on a pattern that outgrows its regular expressions.
const MAX_PATTERN: usize = 4096;

/// Weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Allow,
    Ask,
    Deny,
}

impl Level {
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
    text: String,
    tool: String,
    /// `None` covers every call of the tool.
    pub pattern: Option<Pattern>,
}

/// What a pattern is matched against depends on the call, so it is read in each way that it can be.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    pub text: String,
    pub command: Option<CommandPattern>,
    pub path: Option<PathPattern>,
}

impl Rule {
    /// Reads a rule; the error says what is wrong with it.
    pub fn parse(level: Level, text: &str, home: Option<&str>) -> Result<Self, String> {
        let text = text.trim();
        let (tool, pattern) = match text.split_once('(') {
            Some((tool, rest)) => {
                let pattern = rest.strip_suffix(')').ok_or("it must end with `)`")?;
                (tool, Some(pattern.trim()))
            }
            None => (text, None),
        };
        let in_name = |c: char| c.is_alphanumeric() || "_-.*".contains(c);
        if tool.is_empty() || !tool.chars().all(in_name) {
            return Err("write a tool's name, alone or with a pattern: `bash(git status*)`".into());
        }
        // Such a rule would never match, and a deny rule must not fail unnoticed.
        let letters = |name: &str| name.to_lowercase().replace(['_', '-', '.'], "");
        let mut bundled = FILE_TOOLS
            .split(' ')
            .chain([SHELL, "web_fetch", "web_search"]);
        let meant = match bundled.find(|name| letters(name) == letters(tool)) {
            Some(name) => name,
            _ if tool == "Read" => "read_file",
            _ if tool == "Write" => "write_file",
            _ if tool == "Edit" => "edit_file",
            _ => tool,
        };
        if meant != tool {
            return Err(format!("the tool is called `{meant}`"));
        }
        let pattern = match pattern {
            Some("") => {
                return Err(format!(
                    "its pattern is empty; `{tool}` alone covers every call"
                ));
            }
            Some(pattern) if pattern.len() > MAX_PATTERN => {
                return Err(format!("its pattern is over {MAX_PATTERN} bytes"));
            }
            Some("*") | None => None,
            Some(pattern) => Some(Pattern::parse(level, tool, pattern, home)?),
        };
        Ok(Self {
            level,
            text: text.to_owned(),
            tool: tool.to_owned(),
            pattern,
        })
    }

    pub fn is_for(&self, tool: &str) -> bool {
        wildcard::matches(&self.tool, tool)
    }

    pub fn command(&self) -> Option<&CommandPattern> {
        self.pattern.as_ref()?.command.as_ref()
    }
}

/// How a reason names the rule.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the {} rule `{}`",
            self.level.key(),
            tenon_text::one_line(&self.text, 120)
        )
    }
}

impl Pattern {
    fn parse(level: Level, tool: &str, text: &str, home: Option<&str>) -> Result<Self, String> {
        let command = wildcard::matches(tool, SHELL).then(|| CommandPattern::parse(text));
        let path = (tool != SHELL).then(|| PathPattern::parse(text, level != Level::Allow));
        match (command, path) {
            (Some(Err(why)), _) if tool == SHELL => Err(why),
            (_, Some(Err(why))) if listed(FILE_TOOLS, tool) => Err(why),
            (command, path) => Ok(Self {
                text: text.to_owned(),
                command: command
                    .and_then(Result::ok)
                    .map(|c| c.with_home(home.unwrap_or("~"))),
                path: path.and_then(Result::ok),
            }),
        }
    }

    /// The argument and the pattern for its value, if it has the form `NAME=pattern`.
    pub fn argument(&self) -> Option<(&str, &str)> {
        let in_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
        self.text
            .split_once('=')
            .filter(|(name, _)| !name.is_empty() && name.chars().all(in_name))
    }

    pub fn matches_host(&self, host: &str) -> bool {
        let pattern = self
            .text
            .strip_prefix("domain:")
            .unwrap_or(&self.text)
            .to_lowercase();
        let host = host.to_lowercase();
        let without_port = match host.rsplit_once(':') {
            Some((name, port)) if port.parse::<u16>().is_ok() && !name.ends_with(':') => name,
            _ => &host,
        };
        [&host, without_port.trim_end_matches('.')]
            .into_iter()
            .any(|host| wildcard::matches(&pattern, host))
    }
}
