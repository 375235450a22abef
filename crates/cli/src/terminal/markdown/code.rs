//! Fenced code, highlighted a line at a time.

use synoptic::{Highlighter, TokOpt};

use crate::terminal::styled::{Line, Style};

/// Past these, code is left plain: the highlighter keeps every line's tokens.
const MAX_LINE_BYTES: usize = 1000;
const MAX_LINES: usize = 5000;

pub(super) struct Fence {
    mark: char,
    length: usize,
    indent: usize,
    extension: String,
    /// Made for the first whole line, since that compiles the language's patterns.
    highlighter: Option<Highlighter>,
    lines: usize,
}

impl Fence {
    pub fn opened_by(line: &str) -> Option<Self> {
        let text = line.trim_start();
        let mark = text.chars().next().filter(|c| matches!(c, '`' | '~'))?;
        let info = text.trim_start_matches(mark);
        let length = text.len() - info.len();
        let language = info.trim().split([' ', ',', ':']).next().unwrap_or(info);
        (length >= 3 && !info.contains(mark)).then(|| Self {
            mark,
            length,
            indent: line.len() - text.len(),
            extension: extension(&language.to_lowercase()).to_owned(),
            highlighter: None,
            lines: 0,
        })
    }

    pub fn is_closed_by(&self, line: &str) -> bool {
        let indent = line.len() - line.trim_start().len();
        let text = line.trim();
        indent < self.indent + 4
            && text.len() >= self.length
            && text.chars().all(|c| c == self.mark)
    }

    pub fn unfinished(&self, line: &str) -> Option<Line> {
        (!line.is_empty()).then(|| Style::PLAIN.line(line.trim_end_matches('\r')))
    }

    pub fn line(&mut self, line: &str) -> Line {
        if self.is_closed_by(line) {
            return Style::DIM.line(line);
        }
        if line.len() > MAX_LINE_BYTES || self.lines >= MAX_LINES {
            return Style::PLAIN.line(line);
        }
        if self.highlighter.is_none() {
            self.highlighter = synoptic::from_extension(&self.extension, 4);
        }
        let Some(highlighter) = &mut self.highlighter else {
            return Style::PLAIN.line(line);
        };
        let text = line.replace('\t', "    ");
        highlighter.append(&text);
        let tokens = highlighter.line(self.lines, &text);
        self.lines += 1;
        tokens
            .iter()
            .fold(Line::default(), |line, token| match token {
                TokOpt::Some(text, kind) => line.with(token_style(kind), text),
                TokOpt::None(text) => line.with(Style::PLAIN, text),
            })
    }
}

/// The highlighter knows a language by its files' extension.
fn extension(language: &str) -> &str {
    match language {
        "rust" | "rhai" => "rs",
        "python" | "python3" => "py",
        "javascript" | "jsx" | "mjs" | "node" => "js",
        "typescript" => "ts",
        "golang" => "go",
        "shell" | "zsh" | "console" | "dockerfile" => "sh",
        "csharp" | "c#" => "cs",
        "kotlin" => "kt",
        "haskell" => "hs",
        "jsonc" | "jsonl" | "json5" => "json",
        "ini" => "toml",
        "patch" => "diff",
        "perl" => "pm",
        "latex" => "tex",
        "scss" | "less" => "css",
        "svg" | "vue" => "xml",
        other => other,
    }
}

fn token_style(kind: &str) -> Style {
    match kind {
        "comment" => Style::DIM,
        "keyword" | "tag" | "heading" | "table" => Style::MAGENTA,
        "string" | "character" | "insertion" => Style::GREEN,
        "digit" | "boolean" => Style::YELLOW,
        "function" | "macro" | "key" | "link" => Style::BLUE,
        "struct" | "type" | "namespace" | "attribute" | "header" => Style::CYAN,
        "deletion" => Style::RED,
        _ => Style::PLAIN,
    }
}
