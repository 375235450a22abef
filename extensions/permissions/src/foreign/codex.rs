//! Codex's `.rules` files.

use tenon_kit::bundled::ProjectFile;

use super::starlark::{self, Call, Value};
use super::{Imported, NEEDS_TRUST, Source};
use crate::rule::{Level, MAX_PATTERN, Rule, SHELL};

/// The most commands that one rule's alternatives may come to.
const MAX_ALTERNATIVES: usize = 1000;
/// Each of those commands has its own copy.
const MAX_JUSTIFICATION: usize = 300;

pub(super) const FILE: ProjectFile = ProjectFile {
    is_irrelevant: Some(|_, bytes| allows_nothing(bytes)),
    ..ProjectFile::restricting(".codex/rules/*.rules")
};

fn allows_nothing(bytes: &[u8]) -> bool {
    let text = tenon_text::unix_lines(&tenon_text::decode(bytes).unwrap_or_default());
    let mut calls = starlark::calls(&text).into_iter().flatten();
    !calls.any(|call| level_of(&call) == Ok(Level::Allow))
}

pub(super) fn read(text: &str, source: &Source<'_>, imported: &mut Imported) {
    for call in starlark::calls(text) {
        match call {
            _ if !source.has_room(imported) => break,
            Ok(call) => add(&call, source, imported),
            Err(error) => source.skip(&format!("line {}", error.line), &error.why, true, imported),
        }
    }
}

fn add(call: &Call, source: &Source<'_>, imported: &mut Imported) {
    let line = format!("line {}", call.line);
    if call.name == "host_executable" {
        let why = "ask and deny rules hold for a program in any folder, and allow rules for its name alone";
        return source.skip(&line, why, false, imported);
    }
    let level = match level_of(call) {
        Ok(Level::Allow) if !source.file.is_trusted => {
            return source.skip("decision = \"allow\"", NEEDS_TRUST, false, imported);
        }
        Ok(level) => level,
        Err(why) => return source.skip(&line, &why, true, imported),
    };
    let texts = match call.name.as_str() {
        "prefix_rule" => command_rules(call, level),
        _ => host_rule(call),
    };
    let texts = match texts {
        Ok(texts) => texts,
        Err(why) => return source.skip(&line, &why, level != Level::Allow, imported),
    };
    let justification = call.argument("justification", None).and_then(Value::text);
    let justification = justification.map(|why| tenon_text::one_line(why, MAX_JUSTIFICATION));
    for text in texts {
        let rule = Rule::parse(level, &text).map(|mut rule| {
            rule.justification = justification.clone();
            vec![rule]
        });
        imported.add(source, level, &text, rule);
    }
}

fn level_of(call: &Call) -> Result<Level, String> {
    let (position, keys) = match call.name.as_str() {
        "prefix_rule" => (
            1,
            &["pattern", "decision", "match", "not_match", "justification"][..],
        ),
        "network_rule" => (2, &["host", "protocol", "decision", "justification"][..]),
        other => return Err(format!("Tenon does not know `{other}`")),
    };
    // A misspelt `decision` must not turn a rule that forbids into one that allows.
    if let Some(key) = call.keys().find(|key| !keys.contains(key)) {
        return Err(format!("`{}` takes no `{key}`", call.name));
    }
    match call.argument("decision", Some(position)).map(Value::text) {
        None if call.name == "prefix_rule" => Ok(Level::Allow),
        Some(Some("allow")) => Ok(Level::Allow),
        Some(Some("prompt")) => Ok(Level::Ask),
        Some(Some("forbidden" | "deny")) => Ok(Level::Deny),
        _ => Err("`decision` must be \"allow\", \"prompt\" or \"forbidden\"".into()),
    }
}

/// A rule for each way to choose among the pattern's alternatives.
fn command_rules(call: &Call, level: Level) -> Result<Vec<String>, String> {
    let wrong = "`pattern` must be a list of words, or of lists of words";
    let words = call.argument("pattern", Some(0)).and_then(Value::list);
    let mut prefixes = vec![String::new()];
    let mut longest = 0;
    for word in words.filter(|words| !words.is_empty()).ok_or(wrong)? {
        let choices = word.list().unwrap_or(std::slice::from_ref(word));
        let choices: Option<Vec<&str>> = choices.iter().map(Value::text).collect();
        let choices = choices.filter(|choices| !choices.is_empty()).ok_or(wrong)?;
        if level == Level::Allow && choices.iter().any(|choice| choice.contains('*')) {
            return Err("its `*` would stand for any text here".into());
        }
        if prefixes.len() * choices.len() > MAX_ALTERNATIVES {
            return Err(format!("it names over {MAX_ALTERNATIVES} commands"));
        }
        let choices: Vec<String> = choices.into_iter().map(quoted).collect();
        longest += 1 + choices.iter().map(String::len).max().unwrap_or_default();
        if longest >= MAX_PATTERN {
            return Err(format!("its pattern is over {MAX_PATTERN} bytes"));
        }
        // In place, or each word would copy all those before it.
        if let [only] = &choices[..] {
            for prefix in &mut prefixes {
                prefix.extend([only, " "]);
            }
            continue;
        }
        let longer =
            |start: &String| Vec::from_iter(choices.iter().map(|it| format!("{start}{it} ")));
        prefixes = prefixes.iter().flat_map(longer).collect();
    }
    Ok(prefixes
        .iter()
        .map(|start| format!("{SHELL}({start}*)"))
        .collect())
}

fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./:=@%+,".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// It holds for every protocol, since a proxy cannot see what goes through a tunnel.
fn host_rule(call: &Call) -> Result<Vec<String>, String> {
    let host = call.argument("host", Some(0)).and_then(Value::text);
    Ok(vec![format!(
        "host({})",
        host.ok_or("`host` must be a text")?
    )])
}
