//! The pattern of a `bash(…)` rule.

use brush_parser::Token;
use tenon_kit::wildcard;

use super::scanner::Scanner;
use super::{Command, Word, git, programs};
use crate::word_list::listed;

/// Spellings of one option, by program.
const SYNONYMS: &[(&str, &str)] = &[
    ("rm", "-r -R --recursive"),
    ("rm git cp mv", "-f --force"),
    ("chmod chown chgrp", "-R --recursive"),
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Match {
    No,
    /// It depends on what a variable, a substitution or a glob turns into.
    Maybe,
    Yes,
}

#[derive(Clone, Debug)]
pub(crate) struct CommandPattern {
    assignments: Vec<String>,
    name: String,
    args: Vec<String>,
}

impl CommandPattern {
    /// Reads a pattern; the error says what is wrong with it.
    pub fn parse(text: &str) -> Result<Self, String> {
        // Other agents' settings write `npm test:*`.
        let text = text
            .strip_suffix(":*")
            .map_or(text.to_owned(), |start| format!("{start} *"));
        let mut words = Vec::new();
        for token in Scanner::new(&text).tokens(false)? {
            let Token::Word(source, _) = token else {
                return Err(format!(
                    "a pattern is matched against one command, so it cannot hold `{}`; write a \
                     rule for each command, or a `write_file` rule for a redirection",
                    token.to_str().escape_debug()
                ));
            };
            let atoms = Scanner::new(&source).word()?;
            let mut word = Word::from_atoms(&atoms, source.as_str().into(), Some("~".as_ref()));
            word.text = word.text.replace(super::word::UNKNOWN, "*");
            words.push(word);
        }
        let leading = words
            .iter()
            .take_while(|word| word.variable().is_some())
            .count();
        let mut words = words.into_iter().map(|word| word.text);
        Ok(Self {
            assignments: words.by_ref().take(leading).collect(),
            name: words.next().ok_or("it names no command")?,
            args: words.collect(),
        })
    }

    /// The same pattern with `~` spelled out, as it is in a command's words.
    pub fn with_home(&self, home: &str) -> Self {
        let spell = |word: &String| match word.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with(['/', '*']) => {
                format!("{home}{rest}")
            }
            _ => word.clone(),
        };
        Self {
            assignments: self.assignments.clone(),
            name: spell(&self.name),
            args: self.args.iter().map(spell).collect(),
        }
    }

    /// Whether it allows the command: word for word, with only `*` standing for anything else.
    pub fn allows(&self, command: &Command) -> bool {
        let name = if command.is_system_program() && !self.name.contains('/') {
            command.program()
        } else {
            command.name.text.as_str()
        };
        let fits = command.name.is_literal()
            && name.contains('/') == self.name.contains('/')
            && name.contains("..") == self.name.contains("..")
            && wildcard::matches(&self.name, name);
        let args = joined(command.args.iter().map(|word| &word.text));
        let wanted = joined(&self.args);
        fits && (wildcard::matches(&wanted, &args)
            || wanted
                .strip_suffix(" *")
                .is_some_and(|start| wildcard::matches(start, &args))
            || self.args.is_empty() && self.name.ends_with('*'))
    }

    /// Whether it spells out this assignment, or the program that its command starts.
    pub fn names(&self, word: &Word) -> bool {
        let spelled = |wanted: &String| match word.variable() {
            Some(name) => {
                wanted.starts_with(&format!("{name}=")) && wildcard::matches(wanted, &word.text)
            }
            None => wanted.trim_end_matches('*') == word.text,
        };
        self.assignments.iter().chain(&self.args).any(spelled)
    }

    /// Whether it restricts the command. Unlike [`allows`](Self::allows), this sees past the
    /// program's folder, further arguments, and the order and spelling of options.
    pub fn restricts(&self, command: &Command) -> Match {
        let program = command.program();
        let mut args = command.args.clone();
        let program = match program.strip_prefix("git-").filter(|_| self.name == "git") {
            Some(subcommand) => {
                args.insert(0, Word::literal(subcommand));
                "git"
            }
            None => program,
        };
        let assigned = |wanted: &String| {
            command
                .assignments
                .iter()
                .any(|word| wildcard::overlap(wanted, &word.wildcard_pattern()))
        };
        if !self.assignments.iter().all(assigned) {
            return Match::No;
        }
        // File systems on macOS and Windows find `Git` too.
        let wanted = self.name.to_lowercase();
        let lower = program.to_lowercase();
        let named = wildcard::matches(wanted.strip_prefix("./").unwrap_or(&wanted), &lower)
            || wildcard::matches(&self.name, &command.name.text)
            || wanted.rsplit('/').next() == Some(&lower);
        let line = lower + &joined(args.iter().map(|word| &word.text));
        let pattern = wanted + &joined(&self.args);
        // Only a `*` inside the name, as in `*--force*`, reaches into the arguments.
        if (named || self.name.trim_end_matches('*').contains('*') || self.name == "*")
            && [pattern.clone(), pattern + " *"]
                .iter()
                .any(|p| wildcard::matches(p, &line))
        {
            return Match::Yes;
        }
        if !named {
            return Match::No;
        }
        let (flags, operands): (Vec<&str>, Vec<&str>) = self
            .args
            .iter()
            .map(String::as_str)
            .filter(|word| *word != "*")
            .partition(|word| is_option(word));
        let flags = flags.iter().map(|flag| has_flag(program, flag, &args));
        let least = flags.min().unwrap_or(Match::Yes);
        least.min(self.has_operands(program, &operands, &args))
    }

    fn has_operands(&self, program: &str, wanted: &[&str], args: &[Word]) -> Match {
        let anywhere =
            programs::takes_files(program) || self.args.iter().rev().skip(1).any(|w| w == "*");
        if program != "git" {
            return in_order(wanted, args, anywhere);
        }
        let global = git::global_options(args);
        if global.unlisted.is_some() {
            return in_order(wanted, args, anywhere);
        }
        let is_alias =
            |word: &Word| wildcard::overlap("alias.*", &word.wildcard_pattern().to_lowercase());
        let aliased = global.values("-c --config-env").any(is_alias);
        let found = in_order(wanted, &global.operands, anywhere);
        found.max(if aliased { Match::Maybe } else { Match::No })
    }
}

fn joined<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    words.into_iter().flat_map(|word| [" ", word]).collect()
}

fn is_option(word: &str) -> bool {
    word.len() > 1 && word.starts_with(['-', '+'])
}

fn match_word(wanted: &str, word: &Word) -> Match {
    let plain = |text: &'_ str| {
        text.trim_start_matches("./")
            .trim_end_matches('/')
            .to_owned()
    };
    let same_path = !plain(wanted).is_empty() && plain(wanted) == plain(&word.text);
    if wildcard::matches(wanted, &word.text) || same_path {
        Match::Yes
    } else if !word.is_literal() && wildcard::overlap(wanted, &word.wildcard_pattern()) {
        Match::Maybe
    } else {
        Match::No
    }
}

/// Whether the operands start with `wanted`. A word after an option may be its value, and is
/// tried both ways; with `anywhere`, every word is.
fn in_order(wanted: &[&str], args: &[Word], anywhere: bool) -> Match {
    // How surely the words so far match the first `n` of `wanted`.
    let mut reached = vec![Match::No; wanted.len() + 1];
    reached[0] = Match::Yes;
    let mut after_option = false;
    for word in args {
        let skippable = anywhere || after_option || is_option(&word.text);
        for n in (0..wanted.len()).rev() {
            let so_far = reached[n];
            reached[n + 1] = reached[n + 1].max(so_far.min(match_word(wanted[n], word)));
            if word.splits || word.is_glob() && match_word(wanted[n], word) != Match::No {
                reached[wanted.len()] = reached[wanted.len()].max(so_far.min(Match::Maybe));
            }
            if !skippable {
                let may_be_option = !word.is_literal() && word.wildcard_pattern().starts_with('*');
                reached[n] = so_far.min(if may_be_option {
                    Match::Maybe
                } else {
                    Match::No
                });
            }
        }
        after_option = word.text.starts_with('-') && word.text != "--" && !word.text.contains('=');
    }
    reached[wanted.len()]
}

/// Whether the arguments hold the option, or each of the short options that `wanted` joins.
fn has_flag(program: &str, wanted: &str, args: &[Word]) -> Match {
    let end = args.iter().position(|word| word.text == "--");
    let args = &args[..end.unwrap_or(args.len())];
    let has = |option: &str| {
        let same =
            |(programs, names): &&(&str, &str)| listed(programs, program) && listed(names, option);
        let synonyms = SYNONYMS
            .iter()
            .find(same)
            .map_or(option, |(_, names)| names);
        let is_given = |word: &Word| {
            synonyms
                .split(' ')
                .any(|name| gives_option(&word.text, name))
        };
        args.iter().any(is_given)
    };
    let name = wanted.trim_end_matches('*');
    let found = match name
        .strip_prefix('-')
        .filter(|letters| !letters.starts_with('-'))
    {
        Some(letters) => letters.chars().all(|letter| has(&format!("-{letter}"))),
        None => has(name),
    };
    let fits = args.iter().map(|word| match_word(wanted, word)).max();
    if found {
        Match::Yes
    } else {
        fits.unwrap_or(Match::No)
    }
}

/// Whether an argument gives the option: among other letters, with a value, or shortened.
fn gives_option(argument: &str, option: &str) -> bool {
    match (argument.starts_with("--"), option.starts_with("--")) {
        (true, true) => {
            let name = argument.split('=').next().unwrap_or(argument);
            argument == option
                || name == option
                || name.len() > 2 && !option.contains('=') && option.starts_with(name)
        }
        (false, false) => {
            let letters = argument.strip_prefix('-').unwrap_or_default();
            letters.chars().all(char::is_alphanumeric) && letters.contains(&option[1..])
        }
        _ => false,
    }
}
