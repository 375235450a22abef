//! Calls of any tool but the shell: by their paths and hosts, or else by their arguments.

use std::borrow::Cow;
use std::path::Path;

use serde_json::Value;
use tenon_kit::{host::split_port, wildcard, without_dots};

use super::files::{Operation, Target};
use super::{Call, Cause, Judge};
use crate::rule::{FILE_TOOLS, Level, Rule};
use crate::word_list::listed;

impl Judge<'_> {
    /// Says whether this tool's allow rules cover all that the call touches.
    pub(super) fn other_tool(&mut self, call: &Call<'_>, allows_hosts: bool) -> bool {
        let subject = format!("`{}`", call.tool);
        let files = files(call);
        let hosts = &call.effects.hosts;
        let mut allowed = allows_hosts;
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
            allowed &= rules.any(|rule| rule.is_for_tool(call.tool, call.profile));
        }
        let mut allowed_values = Vec::new();
        let with_patterns = self
            .own_rules()
            .filter_map(|rule| Some((rule, rule.pattern.as_ref()?)));
        for (rule, pattern) in with_patterns {
            let (argument, values) = match pattern.argument() {
                Some((name, values)) => (Some(name), values),
                None if !files.is_empty() => continue,
                None => (None, pattern.text.as_str()),
            };
            if rule.restricts() {
                self.restrict_values(rule, values, values_of(call.args, argument));
                self.restrict_values(rule, values, values_in_lists(call.args, argument));
            // `*.example.com` is meant for a host, and must not pass a URL that only ends so.
            } else if argument.is_some() || hosts.is_empty() || values.contains("://") {
                allowed_values.push((argument, values));
            }
        }
        // The rules for one argument add up, as those for two recipients do.
        let by_arguments = allowed_values.iter().any(|(argument, _)| {
            let is_allowed = |text: &Cow<'_, str>| {
                let mut patterns = allowed_values.iter();
                patterns.any(|(other, values)| other == argument && wildcard::matches(values, text))
            };
            let texts = values_of(call.args, *argument);
            !texts.is_empty() && texts.iter().all(is_allowed)
        });
        by_arguments || allowed && !(files.is_empty() && hosts.is_empty())
    }

    /// Applies the rules for the shell's other arguments.
    pub(super) fn shell_arguments(&mut self, args: &Value) {
        for rule in self.own_rules() {
            let argument = rule.pattern.as_ref().and_then(|it| it.shell_argument());
            if let Some((name, values)) = argument {
                self.restrict_values(rule, values, values_of(args, Some(name)));
            }
        }
    }

    fn restrict_values(&mut self, rule: &Rule, pattern: &str, texts: Vec<Cow<'_, str>>) {
        if let Some(text) = texts.iter().find(|text| wildcard::matches(pattern, text)) {
            let text = tenon_text::one_line(text, 60);
            let reason = format!("`{}` is given `{text}`, which matches {rule}", self.tool);
            self.restrict(rule.level, reason);
        }
    }

    /// Applies the ask and deny rules for hosts. Says whether this tool's own rules allow them all:
    /// a `host` rule lets a host be reached, and does not answer for what a tool does there.
    pub(super) fn hosts(&mut self, hosts: &[String]) -> bool {
        let mut are_allowed = true;
        for spelled in hosts {
            let (host, port) = split_port(spelled);
            let shown = tenon_text::one_line(spelled, 80);
            let reaches = format!("`{}` reaches `{shown}`", self.tool);
            let mut is_allowed = false;
            for rule in self.rules() {
                let Some(pattern) = rule.hosts(self.tool, self.profile) else {
                    continue;
                };
                if pattern.matches(host, port) {
                    self.restrict(rule.level, format!("{reaches}, which matches {rule}"));
                    is_allowed |= rule.level == Level::Allow && rule.pattern.is_some();
                } else if rule.restricts() && port.is_none() && pattern.matches_some_port(host) {
                    self.ask_for(Cause::Rule, format!("{reaches}, which may match {rule}"));
                }
            }
            are_allowed &= is_allowed;
        }
        are_allowed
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

/// The values of one argument, or else the strings of all.
fn values_of<'a>(args: &'a Value, argument: Option<&str>) -> Vec<Cow<'a, str>> {
    match argument {
        Some(name) => texts(&args[name], true),
        None => texts(args, false),
    }
}

/// The values of an argument that the items of a list repeat, as those of `edits` do.
fn values_in_lists<'a>(args: &'a Value, argument: Option<&str>) -> Vec<Cow<'a, str>> {
    let arguments = args.as_object().into_iter().flat_map(|args| args.values());
    let items = arguments.filter_map(Value::as_array).flatten();
    let values = items.filter_map(|item| item.get(argument?));
    values.flat_map(|value| texts(value, true)).collect()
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
