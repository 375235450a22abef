//! Gives TOML new values. What has not changed keeps its comments and its layout.

use serde_json::{Map, Value as Json};
use toml_edit::{Array, ArrayOfTables, Item, Table, TableLike, Value};

use super::config_file::{for_each_table, text_of};

/// `None` for a null, or a number that TOML cannot hold.
pub fn to_toml(value: &Json) -> Option<Value> {
    Some(match value {
        Json::Null => return None,
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) if number.is_f64() => number.as_f64()?.into(),
        Json::Number(number) => number.as_i64()?.into(),
        Json::String(text) => text.into(),
        Json::Array(items) => Value::Array(items.iter().map(to_toml).collect::<Option<_>>()?),
        Json::Object(fields) => {
            let fields = fields
                .iter()
                .map(|(key, field)| Some((key, to_toml(field)?)));
            Value::InlineTable(fields.collect::<Option<_>>()?)
        }
    })
}

/// Makes `item`, which reads as `old`, read as `new`. That must have passed [`to_toml`].
pub fn update(item: &mut Item, old: &Json, new: &Json) {
    match (&mut *item, old, new) {
        _ if is_same(old, new) => {}
        (Item::Value(value), ..) => update_value(value, old, new),
        (Item::Table(table), Json::Object(old), Json::Object(new)) => update_table(table, old, new),
        (Item::ArrayOfTables(tables), Json::Array(old), Json::Array(new))
            if !new.is_empty() && new.iter().all(Json::is_object) =>
        {
            update_tables(tables, old, new);
        }
        _ => *item = to_toml(new).map_or(Item::None, Item::Value),
    }
}

/// A browser sends `1.0` back as `1`.
fn is_same(old: &Json, new: &Json) -> bool {
    match (old, new) {
        (Json::Number(old), Json::Number(new)) => old.as_f64() == new.as_f64(),
        (Json::Array(old), Json::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| is_same(old, new))
        }
        (Json::Object(fields), Json::Object(others)) => {
            fields.len() == others.len() && fields.iter().all(|(key, old)| is_same(old, &new[key]))
        }
        _ => old == new,
    }
}

fn update_value(value: &mut Value, old: &Json, new: &Json) {
    match (&mut *value, old, new) {
        _ if is_same(old, new) => {}
        (Value::Array(array), Json::Array(old), Json::Array(new)) => update_array(array, old, new),
        (Value::InlineTable(table), Json::Object(old), Json::Object(new)) => {
            update_fields(table, old, new);
            let is_one_line = !table.to_string().trim().contains('\n');
            if is_one_line && !old.keys().eq(new.keys()) && !table.is_dotted() {
                table.fmt();
            }
        }
        _ => {
            let decor = value.decor().clone();
            if let Some(new) = to_toml(new) {
                *value = new;
                *value.decor_mut() = decor;
            }
        }
    }
}

fn update_fields(table: &mut dyn TableLike, old: &Map<String, Json>, new: &Map<String, Json>) {
    for key in old.keys().filter(|key| !new.contains_key(*key)) {
        table.remove(key);
    }
    for (key, new) in new {
        match (table.get_mut(key), old.get(key)) {
            (Some(item), Some(old)) => update(item, old, new),
            (Some(_), None) => {}
            (None, _) => _ = to_toml(new).map(|value| table.insert(key, value.into())),
        }
    }
}

fn update_table(table: &mut Table, old: &Map<String, Json>, new: &Map<String, Json>) {
    for key in old.keys().filter(|key| !new.contains_key(*key)) {
        keep_comments_above(table, key);
    }
    // A table that has only tables gets its new ones in the same form.
    let has_sections = table.is_implicit() && !table.is_dotted();
    update_fields(table, old, new);
    for (key, value) in new.iter().filter(|(key, _)| !old.contains_key(*key)) {
        if has_sections && let Some(section) = section(value) {
            table.insert(key, section.into());
        }
    }
    if new.is_empty() {
        table.set_implicit(false);
        table.set_dotted(false);
    }
}

fn section(value: &Json) -> Option<Table> {
    match to_toml(value)? {
        Value::InlineTable(table) => Some(table.into_table()),
        _ => None,
    }
}

/// Hands the lines above a key that goes to the next one: they may be about more than that key.
fn keep_comments_above(table: &mut Table, key: &str) {
    let above = |table: &Table, key: &str| {
        text_of(table.key(key).and_then(|key| key.leaf_decor().prefix())).to_owned()
    };
    let comments = above(table, key);
    if !comments.contains('#') {
        return;
    }
    let values = table.iter().filter(|(_, item)| item.is_value());
    let keys = Vec::from_iter(values.map(|(key, _)| key.to_owned()));
    let mut around = keys.split(|other| other == key);
    let previous = around.next().and_then(<[String]>::last);
    if let Some(next) = around.next().and_then(<[String]>::first) {
        let prefix = comments.trim_end_matches([' ', '\t']).to_owned() + &above(table, next);
        if let Some(mut next) = table.key_mut(next) {
            next.leaf_decor_mut().set_prefix(prefix);
        }
        return;
    }
    let decor = match previous.and_then(|key| table.get_mut(key)?.as_value_mut()) {
        Some(previous) => previous.decor_mut(),
        None => table.decor_mut(),
    };
    let suffix = format!("{}\n{}", text_of(decor.suffix()), comments.trim_end());
    decor.set_suffix(suffix);
}

/// For each of `new`, its place in `old`: that of an equal item, or of one that it has replaced.
fn origins(old: &[Json], new: &[Json]) -> Vec<Option<usize>> {
    let mut is_taken = vec![false; old.len()];
    let mut origins = Vec::new();
    for item in new {
        let origin = (0..old.len()).find(|&at| !is_taken[at] && is_same(&old[at], item));
        if let Some(at) = origin {
            is_taken[at] = true;
        }
        origins.push(origin);
    }
    let mut next = 0;
    for origin in &mut origins {
        if origin.is_none() && is_taken.get(next) == Some(&false) {
            is_taken[next] = true;
            *origin = Some(next);
        }
        next = origin.map_or(next, |at| at + 1);
    }
    origins
}

fn update_tables(tables: &mut ArrayOfTables, old: &[Json], new: &[Json]) {
    let before = Vec::from_iter(tables.iter().cloned());
    let origins = origins(old, new);
    tables.clear();
    for (new, origin) in new.iter().zip(&origins) {
        let Some(at) = *origin else {
            tables.extend(section(new));
            continue;
        };
        let mut item = Item::Table(before[at].clone());
        update(&mut item, &old[at], new);
        tables.extend(item.into_table().ok());
    }
    // Tables are written by their positions in the file, and equal ones in the list's order.
    if !origins.iter().flatten().is_sorted() || origins.first() == Some(&None) {
        let position = before.first().and_then(Table::position);
        for table in tables.iter_mut() {
            table.set_position(position);
            for_each_table(table, &mut |inner| inner.set_position(position));
        }
    }
}

/// What stands between two items of an array.
#[derive(Clone, Default)]
struct Gap {
    /// The rest of the first one's line.
    line_end: String,
    /// From that line's break to the second; or all of the gap, if it has no break.
    lead: String,
}

impl Gap {
    fn new(text: String) -> Self {
        let (line_end, lead) = text.split_at(text.find('\n').unwrap_or(0));
        Self {
            line_end: line_end.to_owned(),
            lead: lead.to_owned(),
        }
    }

    /// Its lines of comment, without the break and the indent after them.
    fn comments(&self) -> &str {
        let lines = self.lead.rsplit_once('\n').unwrap_or_default().0;
        if lines.contains('#') { lines } else { "" }
    }
}

/// An item takes the comments above it and on its line along. Those above one that goes stay.
fn update_array(array: &mut Array, old: &[Json], new: &[Json]) {
    let items = Vec::from_iter(array.iter().cloned());
    let mut gaps = Vec::new();
    let mut suffix = "";
    for item in &items {
        gaps.push(Gap::new(suffix.to_owned() + text_of(item.decor().prefix())));
        suffix = text_of(item.decor().suffix());
    }
    gaps.push(Gap::new(
        suffix.to_owned() + text_of(Some(array.trailing())),
    ));
    let origins = origins(old, new);
    for gone in (0..items.len()).filter(|at| !origins.contains(&Some(*at))) {
        let comments = gaps[gone].comments().to_owned();
        let lead = &mut gaps[gone + 1].lead;
        if !comments.is_empty() {
            let line_break = if lead.starts_with('\n') { "" } else { "\n" };
            lead.insert_str(0, &(comments + line_break));
        }
    }
    let indent = gaps[..items.len()]
        .iter()
        .rev()
        .find_map(|gap| Some(&gap.lead[gap.lead.rfind('\n')?..]));
    let is_open = gaps[0].lead.contains('\n');
    let usual_lead = indent.or(is_open.then_some("\n  ")).unwrap_or(" ");
    // After a comment, only a new line will do.
    let join = |line_end: &str, lead: &str| {
        let needs_break = line_end.contains('#') && !lead.starts_with('\n');
        format!("{line_end}{}{lead}", if needs_break { "\n" } else { "" })
    };

    array.clear();
    let mut line_end = gaps[0].line_end.as_str();
    for (new, origin) in new.iter().zip(origins) {
        let Some(mut item) = origin.map(|at| items[at].clone()).or_else(|| to_toml(new)) else {
            continue;
        };
        if let Some(at) = origin {
            update_value(&mut item, &old[at], new);
        }
        let lead = match origin.map(|at| gaps[at].lead.as_str()) {
            Some(lead) if lead.contains('\n') => lead,
            _ if array.is_empty() && !is_open => gaps[0].lead.as_str(),
            Some(lead) if !array.is_empty() && !lead.is_empty() => lead,
            _ => usual_lead,
        };
        array.push_formatted(item.decorated(join(line_end, lead), ""));
        line_end = origin.map_or("", |at| &gaps[at + 1].line_end);
    }
    array.set_trailing(join(line_end, &gaps[items.len()].lead));
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use toml_edit::DocumentMut;

    use super::*;

    /// `text` after `change`, which it must then read as.
    fn edited(text: &str, change: impl FnOnce(&mut Json)) -> String {
        let old: Json = toml::from_str(text).unwrap();
        let mut new = old.clone();
        change(&mut new);
        let mut document: DocumentMut = text.parse().unwrap();
        update(document.as_item_mut(), &old, &new);
        let text = document.to_string();
        assert!(is_same(&toml::from_str(&text).unwrap(), &new), "{text}");
        text
    }

    #[test]
    fn a_lists_comments_stay_with_their_items() {
        let text = "deny = [ # ours\n  # keys\n  'a', # March\n  'b', # May\n  # end\n]\n";
        for (list, expected) in [
            (
                json!(["a", "b", "c"]),
                text.replace("May\n", "May\n  \"c\",\n"),
            ),
            (json!(["a", "x"]), text.replace("'b'", "\"x\"")),
            (json!(["b"]), text.replace("  'a', # March\n", "")),
            (json!(["a"]), text.replace("  'b', # May\n", "")),
            (
                json!(["b", "a"]),
                "deny = [ # ours\n  'b', # May\n  # keys\n  'a', # March\n  # end\n]\n".into(),
            ),
        ] {
            assert_eq!(edited(text, |all| all["deny"] = list), expected);
        }
        let add = |all: &mut Json| all["l"] = json!([0, 1, 2, 3]);
        assert_eq!(edited("l = [1, 2] # c\n", add), "l = [0, 1, 2, 3] # c\n");
        assert_eq!(
            edited("l = [\n 1,\n 2 # c\n]\n", add),
            "l = [\n 0,\n 1,\n 2, # c\n 3\n]\n"
        );
    }

    #[test]
    fn any_edit_of_any_layout_reads_as_it_should() {
        let layouts = [
            "[]",
            "[ # c\n]",
            "[1,2,3,]",
            "[1, # c\n 2, 3]",
            "[1 # c\n, 2 # d\n, 3 # e\n]",
            "[\n# c\n1, 2,\n\n# d\n3]",
        ];
        let lists = [
            vec![],
            vec![3],
            vec![1],
            vec![3, 2, 1],
            vec![9, 1, 1, 8],
            vec![2, 3, 7],
        ];
        for layout in layouts {
            for list in &lists {
                edited(&format!("l = {layout}\nx = 1\n"), |all| {
                    all["l"] = json!(list)
                });
            }
        }
    }

    #[test]
    fn one_value_changes_and_every_table_keeps_its_form() {
        let text = "[s.a] # first\n# slow\ntimeout = '1s' # why\nshare = 1.0\nenv.A = 'x'\n\n\
                    [s.b]\nurl = { at = 'y',  n = 0x10 }\n\n[other]\n";
        let changed = edited(text, |all| {
            all["s"]["a"]["timeout"] = json!("5s");
            all["s"]["a"]["share"] = json!(1);
            all["s"]["b"]["url"]["at"] = json!("z");
        });
        assert_eq!(
            changed,
            text.replace("'1s'", "\"5s\"").replace("'y'", "\"z\"")
        );
        let added = edited(text, |all| all["s"]["c"] = json!({ "n": 1 }));
        assert_eq!(added, text.replace("[other]", "[s.c]\nn = 1\n\n[other]"));
        let removed = edited(text, |all| {
            all["s"]["a"] = json!({ "share": 1, "env": { "A": "x" } })
        });
        assert_eq!(removed, text.replace("timeout = '1s' # why\n", ""));
        for key in ["a", "b"] {
            for value in [json!({}), json!(1), json!({ "env": {}, "url": {} })] {
                edited(text, |all| all["s"][key] = value);
            }
        }
    }

    #[test]
    fn tables_in_a_list_move_with_their_comments() {
        let one = "# one\n[[t]]\nn = 1\n[t.inner]\nm = 1\n";
        let two = "# two\n[[t]]\nn = 2\n";
        let text = format!("{one}{two}");
        let swapped = edited(&text, |all| all["t"].as_array_mut().unwrap().reverse());
        assert_eq!(swapped, format!("{two}{one}"));
        let changed = edited(&text, |all| all["t"][1]["n"] = json!(3));
        assert_eq!(changed, text.replace("n = 2", "n = 3"));
        for at in 0..3 {
            edited(&text, |all| {
                all["t"]
                    .as_array_mut()
                    .unwrap()
                    .insert(at, json!({ "n": 0 }))
            });
        }
    }
}
