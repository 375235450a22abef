//! Reads the JSON of a hook file, and finds the line of whatever is wrong in it.

use std::{collections::BTreeMap, time::Duration};

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    HookFile, ParseError,
    condition::Condition,
    event::Event,
    handler::{Dialect, Handler, Matcher},
    tools,
};

/// Longer limits are cut to this, so that sums of them cannot overflow.
const LONGEST_TIMEOUT: f64 = 30.0 * 24.0 * 3600.0;
const GROUP_KEYS: [&str; 3] = ["matcher", "hooks", "description"];
const HANDLER_KEYS: [&str; 14] = [
    "type",
    "command",
    "args",
    "timeout",
    "if",
    "async",
    "asyncRewake",
    "shell",
    "once",
    // These change nothing here: they are for a spinner, for Windows and for people.
    "statusMessage",
    "visibilityHint",
    "commandWindows",
    "command_windows",
    "description",
];

/// Codex's own records, which it keeps among the events.
const NOT_EVENTS: [&str; 3] = ["state", "managed_dir", "windows_managed_dir"];

/// Adds the hooks in `text` to `file`.
pub(crate) fn read(text: &str, dialect: Dialect, file: HookFile) -> Result<HookFile, ParseError> {
    let mut reader = Reader {
        text,
        breaks: text.match_indices('\n').map(|(at, _)| at).collect(),
        dialect,
        file,
    };
    if !text.trim().is_empty() {
        reader.settings()?;
        let path = reader.file.path.display();
        let repeats = tenon_text::repeated_keys(text).into_iter();
        let repeats = repeats.map(|repeat| format!("{path}:{repeat}"));
        reader.file.warnings.extend(repeats);
    }
    Ok(reader.file)
}

/// Values stay raw until they are wanted, since a raw value's address gives its line.
type Object<'a> = BTreeMap<String, &'a RawValue>;

struct Reader<'a> {
    text: &'a str,
    /// Where each line ends.
    breaks: Vec<usize>,
    dialect: Dialect,
    file: HookFile,
}

impl<'a> Reader<'a> {
    fn settings(&mut self) -> Result<(), ParseError> {
        let top: Object = self.read(self.text, "the file")?;
        for event in Event::ALL.map(Event::name) {
            if let Some(raw) = top.get(event) {
                self.warn(raw, format!("`{event}` is not run: put it inside `hooks`"));
            }
        }
        let events: Object = self.field(&top, "hooks")?.unwrap_or_default();
        if self.field(&top, "disableAllHooks")? == Some(true) && !events.is_empty() {
            let why = "this file's hooks are not run: it says `disableAllHooks`";
            self.warn(top["disableAllHooks"], why);
            return Ok(());
        }
        for (name, raw) in events {
            match Event::ALL.into_iter().find(|event| event.name() == name) {
                Some(event) => {
                    let groups: Option<Vec<&RawValue>> = self.read(raw.get(), &name)?;
                    for group in groups.unwrap_or_default() {
                        self.group(event, group)?;
                    }
                }
                None if raw.get() == "[]" || NOT_EVENTS.contains(&name.as_str()) => {}
                None => {
                    let hint = tenon_text::did_you_mean(&name, Event::ALL.map(Event::name));
                    let why =
                        format!("the hooks of `{name}` are not run: Tenon has no such event{hint}");
                    self.warn(raw, why);
                }
            }
        }
        Ok(())
    }

    fn group(&mut self, event: Event, raw: &'a RawValue) -> Result<(), ParseError> {
        let group: Object = self.read(raw.get(), event.name())?;
        let handlers: Vec<&RawValue> = self.field(&group, "hooks")?.ok_or_else(|| {
            let example = r#"{ "hooks": [{ "type": "command", "command": "…" }] }"#;
            self.error(raw, format!("`hooks` is missing: write {example}"))
        })?;
        self.warn_of_unknown(&group, &GROUP_KEYS);
        let matcher = match self.field::<String>(&group, "matcher")? {
            Some(text) if event.has_matcher() => {
                Matcher::parse(&text).map_err(|why| self.error(group["matcher"], why))?
            }
            _ => Matcher::All,
        };
        if let Matcher::Names(names) = &matcher {
            for name in names {
                if let Some(meant) = tools::miscased(name) {
                    let why =
                        format!("the matcher `{name}` misses the tool `{meant}`: case counts");
                    self.warn(group["matcher"], why);
                }
            }
        }
        for raw in handlers {
            let handler = self.handler(event, &matcher, raw)?;
            self.file.handlers.extend(handler);
        }
        Ok(())
    }

    fn handler(
        &mut self,
        event: Event,
        matcher: &Matcher,
        raw: &'a RawValue,
    ) -> Result<Option<Handler>, ParseError> {
        let keys: Object = self.read(raw.get(), "a hook")?;
        let kind = self.field::<String>(&keys, "type")?;
        if let Some(kind) = kind.filter(|kind| kind != "command") {
            let why = format!("this hook is not run: its type is `{kind}`, not `command`");
            self.warn(raw, why);
            return Ok(None);
        }
        self.warn_of_unknown(&keys, &HANDLER_KEYS);
        let command = self.field::<String>(&keys, "command")?;
        let command = command.filter(|command| !command.trim().is_empty());
        let command = command.ok_or_else(|| self.error(raw, "this hook has no `command`"))?;
        let args: Option<Vec<String>> = self.field(&keys, "args")?;
        let shell = self.field::<String>(&keys, "shell")?;
        if let Some(shell) = shell.filter(|shell| shell != "bash" && args.is_none()) {
            let why = format!("this hook is not run: its shell is `{shell}`, not `bash`");
            self.warn(raw, why);
            return Ok(None);
        }
        let condition = match self.field::<String>(&keys, "if")? {
            Some(_) if !event.is_about_a_call() => {
                self.warn(raw, "this hook is not run: `if` only matches tool calls");
                return Ok(None);
            }
            Some(rule) => {
                let condition = Condition::parse(&rule, &self.file.base());
                Some(condition.map_err(|why| self.error(keys["if"], why))?)
            }
            None => None,
        };
        if let Some(why) = condition.as_ref().and_then(Condition::problem) {
            let why = format!("this hook runs for every call of its tool: in its `if`, {why}");
            self.warn(raw, why);
        }
        let timeout = match self.field::<f64>(&keys, "timeout")? {
            Some(..=0.0) => {
                return Err(self.error(keys["timeout"], "`timeout` must be more than 0 seconds"));
            }
            Some(seconds) => Duration::from_secs_f64(seconds.min(LONGEST_TIMEOUT)),
            None => event.default_timeout(self.dialect),
        };
        let rewakes = self.field(&keys, "asyncRewake")? == Some(true);
        if rewakes {
            let why = "this hook runs in the background, but `asyncRewake` wakes nothing";
            self.warn(raw, why);
        }
        Ok(Some(Handler {
            event,
            dialect: self.dialect,
            matcher: matcher.clone(),
            condition,
            command,
            args,
            timeout,
            background: self.field(&keys, "async")? == Some(true) || rewakes,
            file: self.file.path.clone(),
            line: self.line(raw.get()),
            home: None,
            plugin: None,
            dormant_in: self.file.dormant_id(),
            once: self.file.is_dormant() && self.field(&keys, "once")? == Some(true),
            has_safe_path: false,
            withheld: None,
        }))
    }

    fn field<T: Deserialize<'a>>(
        &self,
        object: &Object<'a>,
        key: &str,
    ) -> Result<Option<T>, ParseError> {
        let read = |raw: &&'a RawValue| self.read(raw.get(), &format!("`{key}`"));
        object.get(key).map_or(Ok(None), read)
    }

    fn read<T: Deserialize<'a>>(&self, part: &'a str, what: &str) -> Result<T, ParseError> {
        serde_json::from_str(part).map_err(|error| {
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ");
            let cause = cause.map_or(message.as_str(), |(cause, _)| cause);
            let cause = cause.replace("a sequence", "a list");
            let cause = cause
                .replace("a map", "an object")
                .replace("f64", "seconds");
            ParseError {
                path: self.file.path.clone(),
                line: self.line(part) + error.line().saturating_sub(1),
                message: if error.is_data() {
                    tenon_text::one_line(&format!("{what}: {cause}"), 300)
                } else {
                    format!("this is not valid JSON: {cause}")
                },
            }
        })
    }

    fn line(&self, part: &str) -> usize {
        let offset = part.as_ptr().addr() - self.text.as_ptr().addr();
        1 + self.breaks.partition_point(|&end| end < offset)
    }

    fn error(&self, at: &RawValue, message: impl AsRef<str>) -> ParseError {
        ParseError {
            path: self.file.path.clone(),
            line: self.line(at.get()),
            message: tenon_text::one_line(message.as_ref(), 300),
        }
    }

    fn warn(&mut self, at: &RawValue, message: impl AsRef<str>) {
        self.file.warnings.push(self.error(at, message).to_string());
    }

    fn warn_of_unknown(&mut self, object: &Object<'a>, known: &[&str]) {
        for (key, raw) in object {
            if !known.contains(&key.as_str()) {
                let hint = tenon_text::did_you_mean(key, known.iter().copied());
                self.warn(raw, format!("the key `{key}` is ignored{hint}"));
            }
        }
    }
}
