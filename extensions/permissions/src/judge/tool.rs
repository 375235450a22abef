//! Calls of any tool but the shell: by their paths and hosts, or else by their arguments.

use std::path::Path;

use serde_json::Value;

use super::files::{Target, Touch};
use super::{Call, Judge};
use crate::rule::{Level, Pattern, Rule};
use crate::shell::without_dots;
use crate::wildcard;

impl Judge<'_> {
    /// Says whether this tool's allow rules cover all that the call touches.
    pub(super) fn other_tool(&mut self, call: &Call<'_>) -> bool {
        let subject = format!("`{}`", call.tool);
        let mut allowed = true;
        for (touch, paths) in [(Touch::Write, call.writes), (Touch::Read, call.reads)] {
            for path in paths {
                let target = self.target_of(path, call.args);
                if !self.restrict_file(&subject, touch, &target) && !self.allows_all() {
                    self.default_for_file(&subject, touch, &target);
                }
                let mut rules = self.file_rules(touch).allowing(&target);
                allowed &= rules.any(|rule| rule.is_for(call.tool));
            }
        }
        let rules: Vec<(&Rule, &Pattern)> =
            self.own_rules().filter_map(|rule| Some((rule, rule.pattern.as_ref()?))).collect();
        let has_paths = !call.reads.is_empty() || !call.writes.is_empty();
        let mut by_arguments = false;
        for (rule, pattern) in rules.iter().filter(|_| !has_paths) {
            let (pattern, texts) = arguments(&pattern.text, call.args);
            let fits = |text: &&&str| wildcard::matches(pattern, text);
            if rule.level == Level::Allow {
                // `*.example.com` is meant for a host, and must not pass a URL that only ends so.
                let applies = call.hosts.is_empty() || pattern.contains("://");
                by_arguments |= applies && !texts.is_empty() && texts.iter().all(|t| fits(&t));
            } else if let Some(text) = texts.iter().find(fits) {
                let text = tenon_text::one_line(text, 60);
                self.restrict(rule, format!("{subject} is given `{text}`, which matches {rule}"));
            }
        }
        for host in call.hosts {
            let found = rules.iter().find(|(_, pattern)| pattern.matches_host(host));
            if let Some((rule, _)) = found {
                let host = tenon_text::one_line(host, 80);
                self.restrict(rule, format!("{subject} reaches `{host}`, which matches {rule}"));
            }
            allowed &= found.is_some();
        }
        by_arguments || allowed && (has_paths || !call.hosts.is_empty())
    }

    /// Effects hold real paths. The name that the call used is among its arguments.
    fn target_of(&self, path: &Path, args: &Value) -> Target {
        let mut target = Target::real(&self.place.real(path));
        let values = args.as_object().into_iter().flat_map(|object| object.values());
        let names = values.filter_map(Value::as_str).filter(|text| text.len() < 4096);
        for name in names.filter(|text| !text.contains('\n')).map(Path::new) {
            let typed = without_dots(&self.place.workspace.join(name));
            if typed != target.real && self.place.real(name) == target.real {
                target.typed = typed;
            }
        }
        target
    }
}

/// The pattern, and the strings that it is for: those of one argument if it starts with `NAME=`.
fn arguments<'p, 'v>(pattern: &'p str, args: &'v Value) -> (&'p str, Vec<&'v str>) {
    let named = pattern.split_once('=').and_then(|(name, rest)| Some((rest, args.get(name)?)));
    let (pattern, value) = named.unwrap_or((pattern, args));
    let (mut pending, mut texts) = (vec![value], Vec::new());
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => texts.push(text.as_str()),
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => pending.extend(fields.values()),
            _ => {}
        }
    }
    (pattern, texts)
}
