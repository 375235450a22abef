//! A Jupyter notebook as its cells and their outputs, without the bytes of pictures.

use std::collections::BTreeMap;

use serde::{Deserialize, de::IgnoredAny};

use crate::{Document, Label, Origin, Part, decode_text};

#[derive(Deserialize)]
struct Notebook {
    cells: Vec<Cell>,
    #[serde(default)]
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
struct Metadata {
    language_info: Option<Language>,
}

#[derive(Deserialize)]
struct Language {
    name: Option<String>,
}

#[derive(Deserialize)]
struct Cell {
    cell_type: String,
    source: Option<Content>,
    outputs: Option<Vec<Output>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Output {
    text: Option<Content>,
    /// By media type.
    data: BTreeMap<String, Content>,
    ename: Option<String>,
    evalue: String,
    traceback: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Whole(String),
    Lines(Vec<String>),
    Other(IgnoredAny),
}

impl Content {
    fn text(&self) -> String {
        let text = match self {
            Self::Whole(text) => text,
            Self::Lines(lines) => &lines.concat(),
            Self::Other(_) => "",
        };
        without_base64(text).replace("\r\n", "\n")
    }
}

pub(crate) fn read(bytes: &[u8]) -> Result<Document, String> {
    let json = decode_text(bytes, Origin::default())?;
    let json = json.trim_start_matches('\u{feff}');
    let notebook: Notebook = serde_json::from_str(json)
        .or_else(|_| serde_json::from_str(&without_nan(json)))
        .map_err(|error| format!("it is not a notebook of format 4: {error}"))?;
    let language = notebook.metadata.language_info.and_then(|it| it.name);
    let language = language.unwrap_or_default();
    let cells = notebook.cells.iter().zip(1..);
    let parts = cells.map(|(cell, n)| Part::new(Some(Label::Cell(n)), cell.markdown(&language)));
    Ok(parts.collect::<Vec<_>>().into())
}

/// Python writes these numbers, which JSON lacks, in the data of a plot. Each value has a line of
/// its own, and a line never ends inside a string.
fn without_nan(json: &str) -> String {
    let mend = |line: &str| {
        let value = line.trim_end_matches(',');
        let before = value.strip_suffix("NaN").or(value.strip_suffix("Infinity"));
        before.map_or_else(
            || line.to_owned(),
            |before| format!("{before}0{}", &line[value.len()..]),
        )
    };
    json.lines().map(mend).collect::<Vec<_>>().join("\n")
}

impl Cell {
    fn markdown(&self, language: &str) -> String {
        let source = self.source.as_ref().map(Content::text).unwrap_or_default();
        if self.cell_type != "code" {
            return source;
        }
        let outputs: Vec<_> = self.outputs.iter().flatten().map(Output::text).collect();
        let code = fenced(language, &source);
        if outputs.is_empty() {
            code
        } else {
            format!("{code}\n{}", fenced("output", &outputs.join("\n")))
        }
    }
}

impl Output {
    fn text(&self) -> String {
        let mut pieces = Vec::new();
        let shown = ["text/markdown", "text/latex", "text/plain"].into_iter();
        let shown = shown.filter_map(|kind| self.data.get(kind)).take(1);
        pieces.extend(self.text.iter().chain(shown).map(Content::text));
        let has_text = !pieces.is_empty();
        let left_out = self.data.keys();
        let left_out = left_out.filter(|kind| !has_text || kind.starts_with("image/"));
        pieces.extend(left_out.map(|kind| format!("[{kind} is not shown]")));
        match &self.ename {
            Some(name) if self.traceback.is_empty() => {
                pieces.push(format!("{name}: {}", self.evalue));
            }
            _ => pieces.extend_from_slice(&self.traceback),
        }
        let lines = pieces.iter().flat_map(|piece| piece.lines());
        lines.map(as_on_screen).collect::<Vec<_>>().join("\n")
    }
}

/// A line without its colours, and with only the last state of a progress bar.
fn as_on_screen(line: &str) -> String {
    let last = line.rsplit('\r').find(|state| !state.is_empty());
    let mut pieces = last.unwrap_or_default().split("\x1b[");
    let first = pieces.next();
    let rest = pieces.filter_map(|it| Some(it.split_once(|c: char| c.is_ascii_alphabetic())?.1));
    first.into_iter().chain(rest).collect()
}

fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max();
    let fence = "`".repeat(longest.unwrap_or_default().max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// Pictures are also pasted into cells, as `data:` addresses.
fn without_base64(text: &str) -> String {
    const MARK: &str = ";base64,";
    /// Less than this is more likely to be code that mentions such an address.
    const SHORTEST: usize = 64;
    let mut pieces = text.split(MARK);
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest =
            piece.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "+/=".contains(c));
        kept += MARK;
        if piece.len() - rest.len() < SHORTEST {
            kept += piece;
        } else {
            kept = kept + "…" + rest;
        }
    }
    kept
}
