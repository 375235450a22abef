//! Tenon's tools under the names and shapes that hooks were written for, and the way back.

use std::path::Path;

use serde_json::{Map, Value, json};
use tenon_core::{Content, Part, ToolProfile};

use crate::{
    handler::{Dialect, Matcher},
    patch,
    paths::{Links, absolute},
};

struct ToolMapping {
    tenon_name: &'static str,
    claude_name: &'static str,
    /// The arguments whose names differ: Tenon's name, then Claude Code's.
    renamed: &'static [(&'static str, &'static str)],
    /// Arguments that only Claude Code's tool has. They are dropped from a hook's `updatedInput`.
    ignored: &'static [&'static str],
}

const PATH: (&str, &str) = ("path", "file_path");
const TEXTS: [(&str, &str); 3] = [PATH, ("old_text", "old_string"), ("new_text", "new_string")];
const SHELL: [(&str, &str); 2] = [
    ("background", "run_in_background"),
    ("unconfined", "dangerouslyDisableSandbox"),
];
const SKILL: [(&str, &str); 2] = [("name", "skill"), ("arguments", "args")];
const MAPPINGS: [ToolMapping; 9] = [
    mapping("bash", "Bash", &SHELL, &["description"]),
    mapping("read_file", "Read", &[PATH], &[]),
    mapping("write_file", "Write", &[PATH], &[]),
    mapping("edit_file", "Edit", &TEXTS, &[]),
    mapping("grep", "Grep", &[], &["output_mode"]),
    mapping("glob", "Glob", &[], &[]),
    mapping("web_fetch", "WebFetch", &[], &["prompt"]),
    mapping("web_search", "WebSearch", &[], &[]),
    mapping("load_skill", "Skill", &SKILL, &[]),
];
const WITH_PATH: [&str; 5] = ["read_file", "write_file", "edit_file", "grep", "glob"];

/// The tool that a matcher's `name` misses only by its case.
pub(crate) fn miscased(name: &str) -> Option<&'static str> {
    let is_near = |own: &str| own.eq_ignore_ascii_case(name);
    let near = MAPPINGS
        .iter()
        .find(|tool| is_near(tool.tenon_name) || is_near(tool.claude_name))?;
    (name != near.tenon_name && name != near.claude_name).then_some(near.claude_name)
}

const fn mapping(
    tenon_name: &'static str,
    claude_name: &'static str,
    renamed: &'static [(&'static str, &'static str)],
    ignored: &'static [&'static str],
) -> ToolMapping {
    ToolMapping {
        tenon_name,
        claude_name,
        renamed,
        ignored,
    }
}

/// A call, in Tenon's terms.
#[derive(Clone, Copy)]
pub(crate) struct TenonCall<'a> {
    pub name: &'a str,
    pub args: &'a Value,
    pub folder: &'a Path,
    pub profile: Option<&'a ToolProfile>,
}

/// A call, as a hook is shown it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct CallView {
    /// What a matcher may call the tool. The first is `tool_name`.
    pub names: Vec<String>,
    pub input: Value,
}

impl TenonCall<'_> {
    fn mapping(&self) -> Option<&'static ToolMapping> {
        MAPPINGS
            .iter()
            .find(|mapping| mapping.tenon_name == self.name)
    }

    fn is_patch(&self, dialect: Dialect) -> bool {
        dialect == Dialect::Codex && matches!(self.name, "write_file" | "edit_file")
    }

    fn edits(&self) -> Option<&[Value]> {
        patch::edits_in(self.args).filter(|_| self.name == "edit_file")
    }

    fn path(&self, links: Links) -> Option<String> {
        let typed = self.args["path"].as_str();
        let typed = typed.filter(|_| WITH_PATH.contains(&self.name))?;
        let path = absolute(self.folder, typed, links);
        Some(path.to_string_lossy().into_owned())
    }

    /// The sub-agent that the tool starts.
    fn sub_agent(&self) -> Option<&str> {
        self.profile?.sub_agent.as_deref()
    }

    pub fn names(&self, dialect: Dialect) -> Vec<String> {
        let full_name = self.profile.and_then(|it| it.full_name.as_deref());
        let aliases = match (self.sub_agent(), dialect) {
            (Some(_), Dialect::Claude) => vec!["Agent", "Task"],
            (Some(_), Dialect::Codex) => vec!["spawn_agent", "Agent", "Task"],
            _ if self.is_patch(dialect) => vec!["apply_patch", "Edit", "Write"],
            _ if self.edits().is_some() => vec!["Edit", "MultiEdit"],
            _ => Vec::from_iter(self.mapping().map(|it| it.claude_name).or(full_name)),
        };
        let mut names: Vec<_> = aliases.into_iter().chain([self.name]).collect();
        names.dedup();
        names.into_iter().map(str::to_owned).collect()
    }

    /// Tenon's own name for a tool that both programs have counts only where it is spelled out: a
    /// pattern that excludes `Read` must not match through `read_file`.
    pub fn is_matched_by(&self, matcher: &Matcher, dialect: Dialect) -> bool {
        let mut names = self.names(dialect);
        if matches!(matcher, Matcher::Pattern(_)) && self.mapping().is_some() {
            names.pop();
        }
        names.iter().any(|name| matcher.matches(name))
    }

    pub fn for_hook(&self, dialect: Dialect, links: Links) -> CallView {
        let names = self.names(dialect);
        let path = self.path(links);
        if self.is_patch(dialect) {
            let path = path.unwrap_or_default();
            let short = Path::new(&path).strip_prefix(self.folder);
            let short = short.map_or(path.as_str().into(), Path::to_string_lossy);
            let command = patch::write(self.name, &short, self.args);
            let input = json!({ "command": command, "file_path": path });
            return CallView { names, input };
        }
        if let Some(agent) = self.sub_agent() {
            let task = &self.args["task"];
            let description = tenon_text::one_line(task.as_str().unwrap_or_default(), 60);
            let input = match dialect {
                Dialect::Claude => {
                    json!({ "prompt": task, "subagent_type": agent, "description": description })
                }
                Dialect::Codex => json!({ "message": task, "agent_type": agent }),
            };
            return CallView { names, input };
        }
        let mut input = self.args.clone();
        if let (Some(mapping), Some(args)) = (self.mapping(), input.as_object_mut()) {
            args.extend(path.map(|path| ("path".to_owned(), path.into())));
            rename(args, mapping.renamed.iter().copied());
            if let Some(edits) = self.edits() {
                rename_in_edits(args, TEXTS.into_iter());
                args.extend(joined_texts(edits));
            }
            if self.name == "bash" {
                scale_timeout(args, |seconds| seconds * 1000.0);
            }
        }
        CallView { names, input }
    }

    /// The arguments that a hook's `updatedInput` stands for.
    pub fn updated(&self, dialect: Dialect, input: &Map<String, Value>) -> Result<Value, String> {
        if let Some(agent) = self.sub_agent() {
            return self.updated_task(agent, input);
        }
        let mut args = input.clone();
        if self.is_patch(dialect) {
            let patch = input.get("command").and_then(Value::as_str);
            let read = patch.and_then(|patch| patch::read(self.name, patch, self.args));
            let Some(Value::Object(read)) = read else {
                return Err("its `updatedInput` is not a patch of one passage in one file".into());
            };
            args = read;
        } else if let Some(mapping) = self.mapping() {
            for (key, joined) in self.edits().map(joined_texts).into_iter().flatten() {
                if args.shift_remove(&key).is_some_and(|text| text != joined) {
                    return Err(
                        "the call has several edits, so its `updatedInput` must change `edits`"
                            .into(),
                    );
                }
            }
            if self.edits().is_some() {
                rename_in_edits(&mut args, TEXTS.into_iter().map(|(a, b)| (b, a)));
            }
            rename(&mut args, mapping.renamed.iter().map(|&(a, b)| (b, a)));
            args.retain(|key, value| {
                let is_off = matches!(key.as_str(), "replace_all" | "background")
                    && *value == Value::Bool(false);
                self.args.get(key).is_some() || !(is_off || mapping.ignored.contains(&key.as_str()))
            });
            if self.name == "bash" {
                scale_timeout(&mut args, |millis| millis / 1000.0);
            }
        }
        let mut args = Value::Object(args);
        // A path or a time-out that the hook left alone keeps the call's own spelling.
        let path = TenonCall {
            args: &args,
            ..*self
        }
        .path(Links::Kept);
        let is_handed_back = |links| path.is_some() && path == self.path(links);
        if is_handed_back(Links::Kept) || is_handed_back(Links::Followed) {
            args["path"] = self.args["path"].clone();
        }
        let timeouts = args["timeout"].as_f64().zip(self.args["timeout"].as_f64());
        if timeouts.is_some_and(|(new, old)| (new - old).abs() < 1e-6) {
            args["timeout"] = self.args["timeout"].clone();
        }
        Ok(args)
    }

    fn updated_task(&self, agent: &str, input: &Map<String, Value>) -> Result<Value, String> {
        let field = |names: [&str; 2]| names.into_iter().find_map(|name| input.get(name));
        if field(["subagent_type", "agent_type"]).is_some_and(|named| named != agent) {
            return Err("its `updatedInput` cannot hand the task to another sub-agent".into());
        }
        let task = field(["prompt", "message"]).ok_or("its `updatedInput` has no `prompt`")?;
        let mut args = self.args.as_object().cloned().unwrap_or_default();
        args.insert("task".into(), task.clone());
        Ok(args.into())
    }

    /// The `tool_response` for this result.
    pub fn response(&self, dialect: Dialect, content: &Content) -> Value {
        let text = content.text();
        let path = self.path(Links::Kept);
        let blocks = json!([{ "type": "text", "text": text }]);
        match (dialect, self.name) {
            (Dialect::Claude, _) if self.sub_agent().is_some() => {
                json!({ "status": "completed", "content": blocks })
            }
            (Dialect::Codex, name) if name.starts_with("mcp__") => json!({ "content": blocks }),
            (Dialect::Claude, name) if name.starts_with("mcp__") => blocks,
            (Dialect::Claude, "bash") => {
                json!({ "stdout": text, "stderr": "", "interrupted": false, "isImage": false })
            }
            (Dialect::Claude, "read_file") => {
                json!({ "type": "text", "file": { "filePath": path, "content": text } })
            }
            (Dialect::Claude, "write_file" | "edit_file") => {
                json!({ "filePath": path, "success": true })
            }
            _ => text.into(),
        }
    }
}

/// The result that a hook's `updatedToolOutput` stands for.
pub(crate) fn updated_output(output: &Value) -> Vec<Part> {
    let texts: Vec<_> = match output {
        Value::String(text) => vec![text.as_str()],
        Value::Array(blocks) => blocks.iter().filter_map(|b| b["text"].as_str()).collect(),
        _ if output["content"].is_array() => return updated_output(&output["content"]),
        _ => {
            let places = ["/stdout", "/stderr", "/file/content"].iter();
            let texts = places.filter_map(|at| output.pointer(at)?.as_str());
            texts.collect()
        }
    };
    if texts.is_empty() {
        return vec![Part::text(output.to_string())];
    }
    let non_empty: Vec<_> = texts.into_iter().filter(|text| !text.is_empty()).collect();
    vec![Part::text(non_empty.join("\n"))]
}

fn rename<'a>(args: &mut Map<String, Value>, pairs: impl Iterator<Item = (&'a str, &'a str)>) {
    for (from, to) in pairs {
        if let Some(value) = args.shift_remove(from) {
            args.insert(to.to_owned(), value);
        }
    }
}

fn rename_in_edits<'a>(
    args: &mut Map<String, Value>,
    pairs: impl Iterator<Item = (&'a str, &'a str)> + Clone,
) {
    let edits = args.get_mut("edits").and_then(Value::as_array_mut);
    for edit in edits.into_iter().flatten().filter_map(Value::as_object_mut) {
        rename(edit, pairs.clone());
    }
}

/// `old_string` and `new_string` with the texts of all the edits, since a hook that was written for
/// single edits looks only there.
fn joined_texts(edits: &[Value]) -> Vec<(String, Value)> {
    let joined = |&(own, claude): &(&str, &str)| {
        let texts = Vec::from_iter(edits.iter().filter_map(|edit| edit[own].as_str()));
        (claude.to_owned(), texts.join("\n").into())
    };
    TEXTS[1..].iter().map(joined).collect()
}

/// Claude Code's `timeout` is in milliseconds, and Tenon's in seconds.
fn scale_timeout(args: &mut Map<String, Value>, scale: impl Fn(f64) -> f64) {
    if let Some(timeout) = args.get_mut("timeout")
        && let Some(scaled) = timeout.as_f64().map(scale)
    {
        let is_whole = scaled.fract() == 0.0 && scaled.abs() < 1e15;
        *timeout = if is_whole {
            json!(scaled as i64)
        } else {
            json!(scaled)
        };
    }
}
