//! A rough reading of a shell line: enough to find programs, never used to allow anything.

use std::mem::take;

const KEYWORDS: [&str; 11] = [
    "!", "{", "if", "then", "elif", "else", "while", "until", "do", "time", "exec",
];

/// Each simple command's words, unquoted, without keywords, assignments and files written to.
pub(crate) fn commands(line: &str) -> Vec<Vec<String>> {
    let mut split = Splitter::default();
    let mut quote = None;
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (None | Some('"'), '\\') => split.word.extend(characters.next().filter(|c| *c != '\n')),
            (Some(_), _) => split.word.push(character),
            (None, '\'' | '"') => quote = Some(character),
            (None, '&') if split.is_target && split.word.is_empty() => {}
            (None, ';' | '&' | '|' | '\n' | '(' | ')' | '`') => split.end_command(),
            (None, '>') => {
                if split.word.bytes().all(|byte| byte.is_ascii_digit()) {
                    split.word.clear();
                }
                split.end_word();
                split.is_target = true;
            }
            (None, _) if character == '<' || character.is_whitespace() => split.end_word(),
            (None, _) => split.word.push(character),
        }
    }
    split.end_command();
    split.commands
}

#[derive(Default)]
struct Splitter {
    commands: Vec<Vec<String>>,
    words: Vec<String>,
    word: String,
    /// The next word is where output goes.
    is_target: bool,
}

impl Splitter {
    fn end_word(&mut self) {
        let word = take(&mut self.word);
        if word.is_empty() || take(&mut self.is_target) {
            return;
        }
        let is_prelude = KEYWORDS.contains(&word.as_str()) || is_assignment(&word);
        if !(self.words.is_empty() && is_prelude) {
            self.words.push(word);
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.is_target = false;
        if !self.words.is_empty() {
            self.commands.push(take(&mut self.words));
        }
    }
}

fn is_assignment(word: &str) -> bool {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    word.split_once('=').is_some_and(|(name, _)| is_name(name))
}
