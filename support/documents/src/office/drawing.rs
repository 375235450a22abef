//! What all three programs can draw: shapes with text, tables, charts and diagrams.

use std::collections::BTreeMap;

use super::{
    numbers::Format,
    package::{Package, Relations},
    xml::Element,
};
use crate::table;

/// The blocks of Markdown for the shapes in `element`, in the order in which they were drawn.
pub(super) fn blocks(
    element: &Element,
    package: &mut Package<'_>,
    relations: &Relations,
) -> Result<Vec<String>, String> {
    let mut related = |attribute| match relations.named_by(element, attribute) {
        Some(name) if package.has(name) => package.part(name),
        _ => Ok(Element::default()),
    };
    let block = match (&*element.name, placeholder(element)) {
        (_, Some("title" | "ctrTitle")) => match text(element).replace('\n', " ") {
            title if title.is_empty() => title,
            title => format!("# {title}"),
        },
        // The same on each slide.
        (_, Some("sldNum" | "dt" | "ftr" | "hdr")) => String::new(),
        ("txBody", _) => text(element),
        ("tbl", _) => of_table(element),
        ("chart", _) => of_chart(&related("id")?),
        ("relIds", _) => text(&related("dm")?),
        _ => {
            let mut found = Vec::new();
            for child in &element.children {
                found.extend(blocks(child, package, relations)?);
            }
            return Ok(found);
        }
    };
    Ok(Vec::from_iter((!block.is_empty()).then_some(block)))
}

/// The role that a slide's layout gives a shape.
fn placeholder(shape: &Element) -> Option<&str> {
    shape.at("nvSpPr/nvPr/ph")?.attribute("type")
}

/// A line for each paragraph, indented by its level.
pub(super) fn text(element: &Element) -> String {
    let line = |paragraph: &Element| {
        let level = paragraph.child("pPr").and_then(|it| it.number("lvl"));
        let indent = "  ".repeat(level.unwrap_or_default().min(8));
        let text = paragraph.runs();
        (!text.trim().is_empty()).then(|| indent + text.trim())
    };
    let lines: Vec<_> = element.all("p").into_iter().filter_map(line).collect();
    lines.join("\n")
}

fn of_table(table: &Element) -> String {
    let mut rows: Vec<Vec<String>> = Vec::new();
    for row in table.all("tr") {
        let mut cells: Vec<String> = Vec::new();
        for cell in row.all("tc") {
            let merged_with = if cell.flag("vMerge") == Some(true) {
                rows.last().and_then(|above| above.get(cells.len()))
            } else {
                cells.last().filter(|_| cell.flag("hMerge") == Some(true))
            };
            cells.push(merged_with.cloned().unwrap_or_else(|| text(cell)));
        }
        rows.push(cells);
    }
    table::markdown(rows)
}

/// A chart keeps a copy of the values that it shows.
fn of_chart(chart: &Element) -> String {
    let mut names = vec![String::new()];
    let mut rows: BTreeMap<usize, Vec<String>> = BTreeMap::new();
    for series in chart.all("ser") {
        let name = series.child("tx").and_then(|name| name.all("v").pop());
        let categories = points(series.child("cat").or(series.child("xVal")));
        for (index, value) in points(series.child("val").or(series.child("yVal"))) {
            let category = || vec![categories.get(&index).cloned().unwrap_or_default()];
            let row = rows.entry(index).or_insert_with(category);
            row.resize(names.len(), String::new());
            row.push(value);
        }
        names.push(name.map_or_else(|| "Value".into(), |name| name.text.clone()));
    }
    if rows.is_empty() {
        return String::new();
    }
    let title = chart.at("chart/title").map(text).unwrap_or_default();
    let table = table::markdown([names].into_iter().chain(rows.into_values()).collect());
    format!("{}\n\n{table}", format!("Chart: {title}").trim_end())
}

fn points(data: Option<&Element>) -> BTreeMap<usize, String> {
    let Some(data) = data else {
        return BTreeMap::new();
    };
    let code = data.all("formatCode").pop();
    let format = code.map(|code| Format::new(&code.text, false));
    let point = |point: &Element| {
        let value = &point.child("v")?.text;
        let shown = format.as_ref().map(|format| format.show(value));
        Some((point.number("idx")?, shown.unwrap_or_else(|| value.clone())))
    };
    // Backwards, so that of several levels of categories the first and finest stays.
    data.all("pt").into_iter().rev().filter_map(point).collect()
}
