//! The input line: an editor, with history and a menu of completions.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use tenon_text::one_line;

use super::{
    complete::{Candidates, Choice, Kind, Menu},
    editor::Editor,
    history::History,
    paste::dropped_images,
    typed::TypedLine,
};
use crate::terminal::{
    screen::LiveRegion,
    styled::{Line, Style},
};

const MENU_ROWS: usize = 8;

pub struct Composer {
    pub editor: Editor,
    pub history: History,
    pub candidates: Candidates,
    typed_line: TypedLine,
    menu: Option<Menu>,
    /// The index of the history entry that is shown, and the draft that it has replaced.
    recalled: Option<(usize, String)>,
}

impl Composer {
    pub fn new(history: History, typed_line: TypedLine) -> Self {
        Self {
            editor: Editor::default(),
            history,
            candidates: Candidates::default(),
            typed_line,
            menu: None,
            recalled: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.editor.text().is_empty()
    }

    pub fn completes(&self, kind: Kind) -> bool {
        self.menu.as_ref().is_some_and(|menu| menu.kind == kind)
    }

    /// Whether a menu is visible.
    pub fn has_menu(&self) -> bool {
        let menu = self.menu.as_ref();
        menu.is_some_and(|menu| !menu.choices.is_empty() || menu.kind == Kind::History)
    }

    /// Returns whether a menu was visible.
    pub fn close_menu(&mut self) -> bool {
        let was_visible = self.has_menu();
        self.menu = None;
        was_visible
    }

    pub fn clear(&mut self) {
        self.editor.set("");
        self.menu = None;
        self.recalled = None;
    }

    pub fn paste(&mut self, text: &str) {
        self.editor.paste(text);
        self.menu = None;
    }

    /// The paths of dropped images become mentions, except in a shell command.
    pub fn paste_or_attach(&mut self, text: &str) {
        let before = self.editor.before_cursor();
        let is_plain_path = before.starts_with('!') || before.ends_with(['@', '"']);
        let Some(mentions) = dropped_images(text).filter(|_| !is_plain_path) else {
            self.typed_line.note_paste(text);
            return self.paste(text);
        };
        let needs_space = before.ends_with(|c: char| !c.is_whitespace());
        let space = if needs_space { " " } else { "" };
        self.paste(&format!("{space}{mentions} "));
    }

    /// Returns the text if this key sends it.
    pub fn press(&mut self, key: KeyEvent) -> Option<String> {
        use KeyCode::*;
        let control = key.modifiers == KeyModifiers::CONTROL;
        match (key.code, control) {
            (Enter, _) if key.modifiers.is_empty() => return self.enter(),
            (Enter, _) | (Char('j'), true) => self.paste("\n"),
            (Up | BackTab, _) | (Char('p'), true) => self.step(true),
            (Down, _) | (Char('n'), true) => self.step(false),
            (Char('r'), true) if self.completes(Kind::History) => self.step(false),
            (Char('r'), true) => self.search(),
            (Tab, _) if self.menu.is_some() => self.accept(),
            (Tab, _) => self.complete(),
            _ => {
                self.editor.press(key);
                self.complete();
            }
        }
        None
    }

    /// Opens the menu for the text as it is now.
    pub fn complete(&mut self) {
        if self.completes(Kind::History) {
            self.search()
        } else {
            self.menu = self.candidates.menu(self.editor.before_cursor());
        }
    }

    fn search(&mut self) {
        let wanted = self.editor.text().to_lowercase();
        let mut choices = Vec::new();
        for entry in self.history.entries().iter().rev() {
            let is_new = !choices.iter().any(|choice: &Choice| choice.text == *entry);
            if choices.len() < 100 && is_new && entry.to_lowercase().contains(&wanted) {
                choices.push(Choice::new(entry, ""));
            }
        }
        self.menu = Some(Menu {
            kind: Kind::History,
            start: 0,
            choices,
            picked: None,
        });
    }

    fn chosen(&self) -> Option<(&Menu, &str)> {
        let menu = self.menu.as_ref()?;
        Some((menu, &menu.choices.get(menu.picked.unwrap_or(0))?.text))
    }

    fn accept(&mut self) {
        let Some((menu, text)) = self.chosen() else {
            return;
        };
        let kind = menu.kind;
        let start = menu.start;
        let text = text.to_owned();
        let range = start..self.editor.before_cursor().len();
        let is_whole = !text.ends_with('/');
        self.menu = None;
        match kind {
            Kind::History => return self.editor.set(&text),
            Kind::Argument => return self.editor.replace(range, &text),
            _ if is_whole => self.editor.replace(range, &(text + " ")),
            _ => self.editor.replace(range, &text),
        }
        self.complete();
    }

    fn enter(&mut self) -> Option<String> {
        let before = self.editor.before_cursor();
        let is_at_end = before.len() == self.editor.text().len();
        if let Some((menu, choice)) = self.chosen() {
            let typed = &before[menu.start..];
            let is_picked = menu.picked.is_some();
            match menu.kind {
                Kind::Command if is_at_end => self.accept(),
                Kind::Argument if is_picked || typed.is_empty() => self.accept(),
                Kind::File if is_picked || (is_at_end && typed != choice) => {
                    self.accept();
                    return None;
                }
                Kind::History => {
                    self.accept();
                    return None;
                }
                _ => {}
            }
        } else if let Some(kept) = before.strip_suffix('\\') {
            self.editor.replace(kept.len()..before.len(), "\n");
            return None;
        }
        self.menu = None;
        self.recalled = None;
        let text = self.editor.take().trim_end().to_owned();
        (!text.is_empty()).then(|| {
            self.history.add(&text);
            text
        })
    }

    /// A whole line from a dumb terminal.
    pub fn take_line(&mut self, text: &str) -> Option<String> {
        self.paste(text);
        self.enter()
    }

    /// Up or Down: moves through the menu if one is open, else through the text's lines, else
    /// through the history.
    fn step(&mut self, up: bool) {
        if let Some(menu) = self.menu.as_mut().filter(|menu| !menu.choices.is_empty()) {
            let at = menu.picked.unwrap_or(0);
            let count = menu.choices.len();
            menu.picked = Some((at + if up { count - 1 } else { 1 }) % count);
            return;
        }
        self.menu = None;
        if self.editor.step(up) {
            return;
        }
        let entries = self.history.entries();
        let fresh = || (entries.len(), self.editor.text().to_owned());
        let (at, draft) = self.recalled.take().unwrap_or_else(fresh);
        let at = if up { at.saturating_sub(1) } else { at + 1 };
        self.editor.set(entries.get(at).unwrap_or(&draft));
        self.recalled = (at < entries.len()).then_some((at, draft));
    }

    pub fn layout(&self, width: usize, max_rows: usize) -> LiveRegion {
        let prompt = if self.completes(Kind::History) {
            Style::YELLOW.line("search: ")
        } else {
            Style::CYAN.and(Style::BOLD).line("› ")
        };
        self.editor.layout(&prompt, width, max_rows)
    }

    pub fn menu_rows(&self, width: usize, max_rows: usize) -> Vec<Line> {
        let Some(menu) = &self.menu else {
            return Vec::new();
        };
        let at = menu.picked.unwrap_or(0);
        let max_rows = max_rows.clamp(1, MENU_ROWS);
        let shown = menu.choices.iter().enumerate();
        let shown = shown.skip((at + 1).saturating_sub(max_rows)).take(max_rows);
        let name = |choice: &Choice, style: Style| style.line(&one_line(&choice.text, width));
        let widths = shown.clone().map(|(_, c)| name(c, Style::PLAIN).width());
        let widest = widths.max().unwrap_or(0);
        let row = |(index, choice): (usize, &Choice)| {
            let (mark, style) = if index == at {
                ("▸ ", Style::CYAN)
            } else {
                ("  ", Style::PLAIN)
            };
            let name = name(choice, style);
            let description = " ".repeat(widest + 2 - name.width()) + &choice.description;
            let row = style.line(mark).followed_by(&name);
            row.with(Style::DIM, description.trim_end())
                .truncate_to(width)
        };
        let mut rows: Vec<_> = shown.map(row).collect();
        let counter = format!("  {} of {}", at + 1, menu.choices.len());
        rows.extend((menu.choices.len() > max_rows).then(|| Style::DIM.line(&counter)));
        rows
    }
}
