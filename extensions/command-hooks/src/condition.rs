//! A hook's `if`: a permission rule that narrows its matcher. In doubt, the hook runs.

use std::path::Path;

use globset::GlobBuilder;
use tenon_kit::wildcard;

use crate::{shell_words, tools::CallView};

#[derive(Debug, Clone)]
pub(crate) struct Condition {
    tool: String,
    pattern: Option<String>,
}

impl Condition {
    pub fn parse(rule: &str) -> Result<Self, String> {
        let wrong = || format!("`if` takes one rule, such as `Bash(git *)`, not {rule:?}");
        let (tool, pattern) = match rule.trim().split_once('(') {
            Some((tool, rest)) => (tool, Some(rest.strip_suffix(')').ok_or_else(wrong)?)),
            None => (rule.trim(), None),
        };
        if tool.is_empty() || tool.contains([' ', '|', ',']) {
            return Err(wrong());
        }
        Ok(Self {
            tool: tool.to_owned(),
            pattern: pattern.filter(|text| *text != "*").map(str::to_owned),
        })
    }

    pub fn holds(&self, call: &CallView, project: &Path) -> bool {
        let is_tool = |name: &str| {
            wildcard::matches(&self.tool, name)
                || name.starts_with(&format!("{}__", self.tool))
                // A rule for `Edit` covers every tool that changes a file.
                || (self.tool == "Edit" && name == "Write")
        };
        if !call.names.iter().any(|name| is_tool(name)) {
            return false;
        }
        let Some(pattern) = &self.pattern else {
            return true;
        };
        let field = |name: &str| call.input[name].as_str();
        if let Some(path) = field("file_path").or(field("path")) {
            return covers_path(pattern, Path::new(path), project);
        }
        if let Some((domain, url)) = pattern.strip_prefix("domain:").zip(field("url")) {
            let domain = domain.trim_start_matches("*.").to_lowercase();
            return url.to_lowercase().contains(&domain);
        }
        field("command").is_none_or(|line| covers_line(pattern, line))
    }
}

fn covers_line(pattern: &str, line: &str) -> bool {
    let prefix = pattern.strip_suffix(":*").or(pattern.strip_suffix(" *"));
    let covers = |command: &str| match prefix {
        Some(prefix) => {
            wildcard::matches(prefix, command) || wildcard::matches(&format!("{prefix} *"), command)
        }
        None => wildcard::matches(pattern, command),
    };
    let mut commands = shell_words::commands(line);
    if line.contains(['$', '`']) {
        if prefix.unwrap_or(pattern).contains(' ') {
            return true;
        }
        // Substitutions run inside double quotes too.
        commands.extend(shell_words::commands(&line.replace('"', " ")));
    }
    let is_unclear = |words: &[String]| words[0].contains('$');
    covers(line.trim())
        || commands
            .iter()
            .any(|w| is_unclear(w) || covers(&w.join(" ")))
}

/// As in `.gitignore`, but `//` starts at the root and `~/` at the home folder.
fn covers_path(pattern: &str, path: &Path, project: &Path) -> bool {
    let home = std::env::home_dir().unwrap_or_default();
    let (base, pattern) = match (pattern.strip_prefix("//"), pattern.strip_prefix("~/")) {
        (Some(rest), _) => (Path::new("/"), rest.to_owned()),
        (_, Some(rest)) => (home.as_path(), rest.to_owned()),
        _ if !pattern.contains('/') => (Path::new("/"), format!("**/{pattern}")),
        _ => (project, pattern.trim_start_matches("./").to_owned()),
    };
    let mut glob = GlobBuilder::new(pattern.trim_matches('/'));
    let Ok(glob) = glob.literal_separator(true).build() else {
        return true;
    };
    let glob = glob.compile_matcher();
    let inside = path.strip_prefix(base);
    inside.is_ok_and(|path| path.ancestors().any(|path| glob.is_match(path)))
}
