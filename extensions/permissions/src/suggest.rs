//! The rule for an "always" answer.

use std::path::Path;

use tenon_core::ApprovalRequest;

use crate::extension::{BY_TOOL, NAME};
use crate::judge::{Call, Ruling};
use crate::locations::{Locations, PROTECTED_NAMES};
use crate::policy::Policy;
use crate::rule::{Level, SHELL};
use crate::shell::{self, Action, Command, Word};
use crate::word_list::listed;

/// Everyday commands whose further arguments change little.
const ROUTINE: &[(&str, &str)] = &[
    ("cargo", "build check test clippy fmt doc bench tree"),
    ("go", "build test vet fmt"),
    ("git", "add commit"),
    ("npm pnpm yarn bun", "test"),
    ("dotnet swift mvn gradle", "build test"),
];
const ROUTINE_ALONE: &str = "pytest mypy ruff tsc eslint";
const SCRIPT_RUNNERS: &str = "npm pnpm yarn bun";
/// These run code from an option or from their input, unless they are given a script.
const INTERPRETERS: &str = "python* pypy* node deno perl ruby php lua* Rscript \
    bash sh dash ash zsh ksh fish pwsh source .";
/// What these do depends on their input, which no pattern sees.
const DRIVEN_BY_INPUT: &str = "ssh sftp ftp nc ncat socat telnet psql mysql sqlite3 redis-cli mongosh \
    patch ed ex vi vim gdb at batch crontab";
const SYSTEM_FOLDERS: &str = "/etc/* /dev/* /proc/* /sys/* /boot/* /root /home/* /Users/*";
/// A longer line or rule is unlikely to come again, and too long to review.
const MAX_COMMANDS: usize = 16;
const MAX_RULE: usize = 160;

pub(crate) fn rule_for(
    policy: &Policy,
    request: &ApprovalRequest,
    folder: &Path,
) -> Option<String> {
    let mut asks = request.asks.iter();
    if asks.any(|ask| ask.human_only || ![NAME, BY_TOOL].contains(&ask.by.as_str())) {
        return None;
    }
    std::thread::scope(|scope| {
        let search = shell::thread().spawn_scoped(scope, || search(policy, request, folder));
        search.ok()?.join().ok()?
    })
}

/// Each candidate is tried on the call, so that "always" never asks again.
fn search(policy: &Policy, request: &ApprovalRequest, folder: &Path) -> Option<String> {
    let call = Call::new(&request.name, &request.args, &request.effects);
    if let Ruling::Ask {
        dangerous: true, ..
    } = policy.judge_here(call, folder)
    {
        return None;
    }
    let candidates = match request.name.as_str() {
        SHELL => for_line(request.args.get("command")?.as_str()?, folder),
        _ => Vec::from_iter(for_tool(request)),
    };
    candidates.into_iter().find(|rule| {
        let mut wider = policy.clone();
        rule.chars().count() <= MAX_RULE
            && !rule.contains(char::is_control)
            && tenon_text::printable(rule) == rule.as_str()
            && wider.add(Level::Allow, rule).is_ok()
            && wider.judge_here(call, folder) == Ruling::Allowed
    })
}

fn for_tool(request: &ApprovalRequest) -> Option<String> {
    let name = &request.name;
    let effects = &request.effects;
    let mut paths: Vec<_> = effects.reads.iter().chain(&effects.writes).collect();
    paths.dedup();
    let pattern = match (paths.as_slice(), effects.hosts.as_slice()) {
        ([], []) => return Some(name.clone()),
        ([], [host]) => host,
        ([path], []) if is_ordinary(path) => path.to_str()?,
        _ => return None,
    };
    (!pattern.contains(['*', '?', '[', '{', '\\'])).then(|| format!("{name}({pattern})"))
}

/// Hidden files hold keys and start-up scripts, and a rule for a folder covers all that is in it.
fn is_ordinary(path: &Path) -> bool {
    let text = path.to_string_lossy();
    let depth = path.iter().count();
    let in_home = depth > 3 && listed("/home/* /Users/*", &text);
    depth > 2 && !text.contains("/.") && (in_home || !listed(SYSTEM_FOLDERS, &text))
}

fn for_line(line: &str, folder: &Path) -> Vec<String> {
    let steps = shell::steps(line, &Locations::new(folder, &[]).start());
    let commands = steps.iter().filter_map(|step| match &step.action {
        Action::Run(command) if !command.starts_others => Some(command),
        _ => None,
    });
    let patterns = commands
        .take(MAX_COMMANDS)
        .filter_map(|command| pattern(command));
    patterns
        .map(|pattern| format!("{SHELL}({pattern})"))
        .collect()
}

fn pattern(command: &Command) -> Option<String> {
    let program = command.program();
    let arg = |index: usize| command.args.get(index).map_or("", |word| &word.text);
    let has_script = !arg(0).is_empty() && !listed("-* /dev/* /proc/*", arg(0));
    let runs_module = arg(0) == "-m" && listed("pytest unittest mypy", arg(1));
    let is_protected = |word: &Word| word.text.split('/').any(|p| PROTECTED_NAMES.contains(&p));
    if listed(DRIVEN_BY_INPUT, program)
        || listed(INTERPRETERS, program) && !has_script && !runs_module
        || command.args.iter().any(is_protected)
    {
        return None;
    }
    let is_routine =
        |(names, verbs): &(&str, &str)| listed(names, program) && listed(verbs, arg(0));
    let kept = match program {
        _ if listed(ROUTINE_ALONE, program) => Some(0),
        _ if ROUTINE.iter().any(is_routine) => Some(1),
        _ if listed(INTERPRETERS, program) && runs_module => Some(2),
        _ if listed(SCRIPT_RUNNERS, program) && arg(0) == "run" && !arg(1).starts_with('-') => {
            Some(2)
        }
        _ => None,
    };
    let args = command.args.get(..kept.unwrap_or(command.args.len()))?;
    let words = [&command.name].into_iter().chain(args).map(quoted);
    let words: Vec<String> = words
        .chain(kept.map(|_| Some("*".to_owned())))
        .collect::<Option<_>>()?;
    Some(words.join(" "))
}

/// The word as a pattern that matches nothing else.
fn quoted(word: &Word) -> Option<String> {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./:=@%+,".contains(c);
    match word.text.as_str() {
        text if !word.is_literal() || text.is_empty() || text.contains(['*', '\'']) => None,
        text if text.chars().all(is_plain) => Some(text.to_owned()),
        text => Some(format!("'{text}'")),
    }
}
