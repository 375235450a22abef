//! The generated part of `docs/hooks.md`.

use std::fmt::Write;

use serde_json::Value;
use tenon_agent::Agent;

use super::schemas::{Schemas, list};

struct Page<'a> {
    text: String,
    documents: [&'a Value; 3],
    /// The types that were named so far, to be described at the end.
    named: Vec<&'a str>,
}

struct Field<'a> {
    name: &'a str,
    schema: &'a Value,
    is_required: bool,
}

macro_rules! line {
    ($page:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        writeln!($page.text, "{text}").unwrap();
    }};
}

pub fn of(agent: &Agent, schemas: &Schemas) -> String {
    let mut page = Page {
        text: String::new(),
        documents: [&schemas.events, &schemas.points, &schemas.journal],
        named: Vec::new(),
    };
    page.points(agent, &schemas.points);
    line!(
        page,
        "\n## The `run` field\n\n| Field | Type | |\n|---|---|---|"
    );
    for field in page.fields(&schemas.points["$defs"]["Run"]) {
        let row = page.row(&field, !field.is_required);
        line!(page, "| {row} |");
    }
    line!(
        page,
        "\n## Events\n\nEach has its name as `type`, and `run`, which is null outside a run.\n"
    );
    page.variants("Event", &schemas.events);
    line!(
        page,
        "\n## Journal entries\n\nEach has its name as `type`, its `position` in the session from 1, and `at`, in milliseconds since 1970.\n"
    );
    page.variants("Entry", &schemas.journal);
    page.types();
    page.text
}

impl<'a> Page<'a> {
    fn points(&mut self, agent: &Agent, document: &'a Value) {
        line!(
            self,
            "\n## Points\n\n| Point | When | Reply's keys | Trust | If a hook fails |\n|---|---|---|---|---|"
        );
        let part = |name: &str, part: &str| &document["$defs"][format!("{name}_{part}")];
        let own = |fields: Vec<Field<'a>>| {
            fields
                .into_iter()
                .filter(|it| !["run", "last"].contains(&it.name))
        };
        for point in agent.points() {
            let name = &point.name;
            let trust = point.trust;
            let failure = point.on_failure;
            let when = about(part(name, "event"));
            let when = when.split_inclusive(". ").next().unwrap().trim_end();
            let keys = own(self.fields(part(name, "reply"))).map(|key| format!("`{}`", key.name));
            let keys = Vec::from_iter(keys).join(", ");
            line!(
                self,
                "| [`{name}`](#{name}) | {when} | {keys} | `{trust}` | {failure} |"
            );
        }
        for point in agent.points() {
            let event = part(&point.name, "event");
            let reply = part(&point.name, "reply");
            let last = if point.allows_last {
                ""
            } else {
                " A reply may not say `last`."
            };
            line!(self, "\n### `{}`\n\n{}{last}\n", point.name, about(event));
            line!(self, "| | Name | Type | |\n|---|---|---|---|");
            for (title, schema) in [("Event", event), ("Reply", reply)] {
                for (index, field) in own(self.fields(schema)).enumerate() {
                    let row = self.row(&field, title == "Event" && !field.is_required);
                    line!(self, "| {} | {row} |", if index == 0 { title } else { "" });
                }
            }
        }
    }

    fn variants(&mut self, title: &str, schema: &'a Value) {
        line!(self, "| {title} | | Fields |\n|---|---|---|");
        for variant in list(&schema["oneOf"]) {
            if let Some(name) = variant["properties"]["type"]["const"].as_str() {
                let about = about(variant);
                let about = match about.strip_prefix(&format!("The event `{name}`: ")) {
                    Some(rest) => rest[..1].to_uppercase() + &rest[1..],
                    None => about,
                };
                let fields = self.members(variant);
                line!(self, "| `{name}` | {about} | {fields} |");
            }
        }
    }

    fn types(&mut self) {
        let mut rows = Vec::new();
        while let Some(&name) = self.named.get(rows.len()) {
            let schema = self.definition(name);
            let mut forms = vec![self.members(schema)];
            for variant in list(&schema["oneOf"]) {
                let tag = variant.get("const");
                let tag = tag.unwrap_or(&variant["properties"]["type"]["const"]);
                let fields = self.members(variant).replace("<br>", " ");
                let tag = if variant.get("const").is_some() {
                    format!("`{tag}`")
                } else {
                    format!("`type: {tag}`")
                };
                forms.push(format!("{tag}: {} {fields}", about(variant)));
            }
            forms.extend(list(&schema["anyOf"]).map(|form| self.type_of(form)));
            forms.retain(|form| !form.is_empty());
            let forms = Vec::from_iter(forms.iter().map(|form| form.trim_end())).join("<br>");
            let anchor = format!("<a id=\"type-{}\"></a>", name.to_lowercase());
            rows.push(format!("| {anchor}{name} | {} | {forms} |", about(schema)));
        }
        rows.sort();
        line!(
            self,
            "\n## Types\n\n| Type | | Fields or forms |\n|---|---|---|\n{}",
            rows.join("\n")
        );
    }

    fn definition(&self, name: &str) -> &'a Value {
        let mut found = self.documents.iter().filter_map(|it| it["$defs"].get(name));
        found.next().unwrap()
    }

    fn fields(&self, schema: &'a Value) -> Vec<Field<'a>> {
        let own = schema["properties"].as_object().into_iter().flatten();
        let own = own.filter(|(_, field)| field.get("const").is_none());
        Vec::from_iter(own.map(|(name, field)| Field {
            name,
            schema: field,
            is_required: list(&schema["required"]).any(|it| it == name),
        }))
    }

    fn row(&mut self, field: &Field<'a>, may_be_absent: bool) -> String {
        let mark = if may_be_absent { "?" } else { "" };
        let kind = self.field_type(field);
        format!("`{}`{mark} | {kind} | {}", field.name, about(field.schema))
    }

    /// An object's fields, for one cell.
    fn members(&mut self, schema: &'a Value) -> String {
        let whole = schema
            .get("$ref")
            .map(|_| format!("Those of {}.", self.type_of(schema)));
        let fields = self.fields(schema).into_iter().map(|field| {
            let mark = if field.is_required { "" } else { "?" };
            let kind = self.field_type(&field);
            let text = format!("`{}`{mark} ({kind}): {}", field.name, about(field.schema));
            text.trim_end_matches([':', ' ']).to_owned()
        });
        Vec::from_iter(whole.into_iter().chain(fields)).join("<br>")
    }

    fn field_type(&mut self, field: &Field<'a>) -> String {
        let kind = self.type_of(field.schema);
        match kind.strip_suffix(" or null") {
            Some(shorter) if !field.is_required => shorter.to_owned(),
            _ => kind,
        }
    }

    fn type_of(&mut self, schema: &'a Value) -> String {
        if let Some(reference) = schema["$ref"].as_str() {
            let name = reference.trim_start_matches("#/$defs/");
            if !self.named.contains(&name) {
                self.named.push(name);
            }
            return format!("[{name}](#type-{})", name.to_lowercase());
        }
        let kinds = list(&schema["type"]).chain([&schema["type"]]);
        let mut forms = Vec::from_iter(kinds.filter_map(Value::as_str).map(|kind| match kind {
            "array" => format!("list of {}", self.type_of(&schema["items"])),
            "object" if schema.get("properties").is_some() => {
                format!("an object: {}", self.members(schema).replace("<br>", ", "))
            }
            other => other.to_owned(),
        }));
        forms.extend(list(&schema["anyOf"]).map(|form| self.type_of(form)));
        // So that "list of" does not seem to cover the other forms.
        forms.sort_by_key(|form| (form == "null", form.starts_with("list")));
        if forms.is_empty() {
            "any".to_owned()
        } else {
            forms.join(" or ")
        }
    }
}

fn about(schema: &Value) -> String {
    let text = schema["description"].as_str().unwrap_or_default();
    text.replace('|', "\\|")
}
