//! Calls of any tool but the shell: by their paths and hosts, or else by their arguments.

use std::borrow::Cow;
use std::path::Path;

use serde_json::Value;
use tenon_kit::{wildcard, without_dots};

use super::files::{Operation, Target};
use super::{Call, Judge};
use crate::rule::{FILE_TOOLS, Level, Pattern, Rule};
use crate::word_list::listed;

impl Judge<'_> {
    /// Says whether this tool's allow rules cover all that the call touches.
    pub(super) fn other_tool(&mut self, call: &Call<'_>) -> bool {
        let subject = format!("`{}`", call.tool);
        let files = files(call);
        let hosts = &call.effects.hosts;
        let mut allowed = true;
        for &(operation, path) in &files {
            let target = self.target_of(path, call.args);
            if !self.restrict_file(&subject, operation, &target) && !self.allows_all() {
                self.default_for_file(&subject, operation, &target);
            }
            // An edit tells what the file holds, if only by whether its old text is found.
            let is_read = call.tool == "edit_file" || call.effects.reads.iter().any(|p| p == path);
            if operation == Operation::Write
                && is_read
                && self.is_restricted(Operation::Read, &target)
            {
                self.restrict_file(&subject, Operation::Read, &target);
            }
            let mut rules = self.file_rules(operation).allowing(&target);
            allowed &= rules.any(|rule| rule.is_for(call.tool));
        }
        let rules: Vec<(&Rule, &Pattern)> = self
            .own_rules()
            .filter_map(|rule| Some((rule, rule.pattern.as_ref()?)))
            .collect();
        let mut by_arguments = false;
        for (rule, pattern) in &rules {
            let (pattern, texts, applies) = match pattern.argument() {
                Some((name, pattern)) => (pattern, texts(&call.args[name], true), true),
                None if !files.is_empty() => continue,
                // `*.example.com` is meant for a host, and must not pass a URL that only ends so.
                None => {
                    let applies = hosts.is_empty() || pattern.text.contains("://");
                    (pattern.text.as_str(), texts(call.args, false), applies)
                }
            };
            let fits = |text: &Cow<'_, str>| wildcard::matches(pattern, text);
            if rule.level == Level::Allow {
                by_arguments |= applies && !texts.is_empty() && texts.iter().all(fits);
            } else if let Some(text) = texts.into_iter().find(fits) {
                let text = tenon_text::one_line(&text, 60);
                self.restrict(
                    rule.level,
                    format!("{subject} is given `{text}`, which matches {rule}"),
                );
            }
        }
        for host in hosts {
            let found = rules.iter().find(|(_, pattern)| pattern.matches_host(host));
            if let Some((rule, _)) = found {
                let host = tenon_text::one_line(host, 80);
                self.restrict(
                    rule.level,
                    format!("{subject} reaches `{host}`, which matches {rule}"),
                );
            }
            allowed &= found.is_some();
        }
        by_arguments || allowed && !(files.is_empty() && hosts.is_empty())
    }

    /// Effects hold real paths. The name that the call used is among its arguments.
    fn target_of(&self, path: &Path, args: &Value) -> Target {
        let mut target = Target::real(&self.locations.real(path));
        let values = args
            .as_object()
            .into_iter()
            .flat_map(|object| object.values());
        let names = values
            .filter_map(Value::as_str)
            .filter(|text| text.len() < 4096);
        for name in names.filter(|text| !text.contains('\n')).map(Path::new) {
            let typed = without_dots(&self.locations.workspace.join(name));
            if typed != target.real && self.locations.real(name) == target.real {
                target.typed = typed;
            }
        }
        target
    }
}

/// What the call declares, with a file that is both read and written as a write. A replacement
/// for a bundled file tool that declares nothing is judged by its `path`.
fn files<'a>(call: &Call<'a>) -> Vec<(Operation, &'a Path)> {
    let writes = call
        .effects
        .writes
        .iter()
        .map(|path| (Operation::Write, path.as_path()));
    let reads = call
        .effects
        .reads
        .iter()
        .map(|path| (Operation::Read, path.as_path()));
    let reads = reads.filter(|(_, read)| !call.effects.writes.iter().any(|path| path == read));
    let mut files: Vec<_> = writes.chain(reads).collect();
    if files.is_empty() && listed(FILE_TOOLS, call.tool) {
        let path = Path::new(call.args["path"].as_str().unwrap_or("."));
        files.push((Operation::of_tool(call.tool), path));
    }
    files
}

/// The strings anywhere in `value`, and with `scalars` its numbers and booleans too.
fn texts(value: &Value, scalars: bool) -> Vec<Cow<'_, str>> {
    let mut pending = vec![value];
    let mut texts = Vec::new();
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => texts.push(text.into()),
            Value::Bool(_) | Value::Number(_) if scalars => texts.push(value.to_string().into()),
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => pending.extend(fields.values()),
            _ => {}
        }
    }
    texts
}
