//! The steps of one simple command: assignments, redirections, and what it starts.

use std::rc::Rc;

use brush_parser::ast;

use super::options::Spec;
use super::scanner::{MAX_DEPTH, Parsed, Scanner, TOO_DEEP};
use super::walk::{FoldersOnFailure, Walker};
use super::word::{UNKNOWN, is_name};
use super::wrappers::{self, Wrapped};
use super::{Action, Command, Folders, Word};
use crate::word_list::listed;

/// Past this many changes of folder in one line, the folder counts as unknown.
const MAX_FOLDER_CHANGES: usize = 32;

/// What a redirection makes of the standard input.
pub(super) enum Input {
    Unchanged,
    Text(Word),
    Other,
}

impl Walker<'_> {
    pub fn simple(&mut self, simple: &ast::SimpleCommand) -> Parsed<FoldersOnFailure> {
        use ast::CommandPrefixOrSuffixItem as Item;
        let name = simple.word_or_name.clone().map(Item::Word);
        let prefix = simple.prefix.iter().flat_map(|prefix| &prefix.0);
        let suffix = simple.suffix.iter().flat_map(|suffix| &suffix.0);
        let mut assignments = Vec::new();
        let mut words = Vec::new();
        let mut input = None;
        for item in prefix.chain(&name).chain(suffix) {
            match item {
                Item::IoRedirect(redirect) => match self.redirect(redirect)? {
                    Input::Unchanged => {}
                    Input::Text(text) => input = Some(text),
                    Input::Other => input = None,
                },
                Item::AssignmentWord(assignment, word) => {
                    if let ast::AssignmentValue::Array(elements) = &assignment.value
                        && elements.iter().any(|(index, _)| index.is_some())
                    {
                        self.may_evaluate(&word.value);
                    }
                    if words.is_empty() {
                        assignments.push(self.text(&word.value)?);
                    } else if word.value.contains("=(") {
                        words.push(self.text(&word.value)?);
                    } else {
                        words.extend(self.words(&word.value)?);
                    }
                }
                // What is left of `time -- command`.
                Item::Word(word) if words.is_empty() && word.value == "--" => {}
                Item::Word(word) => words.extend(self.words(&word.value)?),
                Item::ProcessSubstitution(..) => return Err("its syntax is not understood"),
            }
        }
        self.run(assignments, words, input.as_ref(), None)
    }

    pub fn redirect(&mut self, redirect: &ast::IoRedirect) -> Parsed<Input> {
        use ast::{IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect};
        let as_stdin = |descriptor: &Option<i32>, input| match descriptor {
            None | Some(0) => input,
            Some(_) => Input::Unchanged,
        };
        let (descriptor, kind, target) = match redirect {
            IoRedirect::HereString(descriptor, word) => {
                return Ok(as_stdin(descriptor, Input::Text(self.text(&word.value)?)));
            }
            IoRedirect::HereDocument(descriptor, document) => {
                let body = document.doc.value.as_str();
                let mut text = Word::literal(body);
                if document.requires_expansion {
                    text =
                        Word::from_atoms(&self.scan(body, Scanner::document)?, text.source, None);
                }
                return Ok(as_stdin(descriptor, Input::Text(text)));
            }
            IoRedirect::OutputAndError(target, _) => (&None, &Kind::Write, target),
            IoRedirect::File(
                descriptor,
                kind,
                Target::Filename(word) | Target::Duplicate(word),
            ) => (descriptor, kind, word),
            IoRedirect::File(_, _, Target::Fd(_)) => return Ok(Input::Unchanged),
            IoRedirect::File(..) => return Err("its syntax is not understood"),
        };
        let reads = matches!(kind, Kind::Read | Kind::ReadAndWrite | Kind::DuplicateInput);
        let descriptor = descriptor.unwrap_or(i32::from(!reads));
        for target in self.words(&target.value)? {
            let number = target.text.strip_suffix('-').unwrap_or(&target.text);
            let duplicates = matches!(kind, Kind::DuplicateInput | Kind::DuplicateOutput)
                && !target.text.is_empty()
                && number.chars().all(|digit| digit.is_ascii_digit());
            // A write to `/dev/stdout` reopens whatever file is behind it, even one opened to read.
            let from_input = if duplicates {
                number.parse() == Ok(0)
            } else {
                reads
            };
            if from_input && descriptor != 0 {
                let why = format!("the line opens an input file as descriptor {descriptor}");
                self.push(Action::Opaque(why));
            }
            if !duplicates && reads {
                self.push(Action::Read(target.clone()));
            }
            if !duplicates && !matches!(kind, Kind::Read | Kind::DuplicateInput) {
                self.push(Action::Write(target));
            }
        }
        Ok(if descriptor == 0 {
            Input::Other
        } else {
            Input::Unchanged
        })
    }

    /// Lists the command that `words` make, and all that it starts.
    pub fn run(
        &mut self,
        mut assignments: Vec<Word>,
        mut words: Vec<Word>,
        input: Option<&Word>,
        wrapper: Option<Rc<Command>>,
    ) -> Parsed<FoldersOnFailure> {
        let is_assignment = |word: &&Word| word.variable().is_some() && !word.splits;
        assignments.extend(words.drain(..words.iter().take_while(is_assignment).count()));
        if words.is_empty() {
            assignments.iter().for_each(|word| self.set(word));
            return Ok(None);
        }
        self.spend(words.iter().map(|word| word.text.len() + 8).sum())?;
        let mut command = Command {
            assignments,
            name: words.remove(0),
            args: words,
            starts_others: false,
            transparent: false,
            wrapper,
        };
        let name = &command.name;
        // An open `[` starts a subscript, in which bash reads blanks and `#` differently.
        if !name.is_literal() || name.text != "[" && name.text.contains(['[', '=']) {
            let why = format!(
                "`{}` is a command that is known only when it runs",
                name.shown()
            );
            self.push(Action::Opaque(why));
        }
        let wrapped = wrappers::unwrap(&command);
        command.transparent = wrapped.as_ref().is_some_and(|wrapped| wrapped.transparent);
        command.starts_others = wrapped.as_ref().is_some_and(Wrapped::starts_any);
        let command = Rc::new(command);
        self.push(Action::Run(command.clone()));
        match wrapped {
            Some(wrapped) if wrapped.same_shell => {
                let before = self.folders.clone();
                self.walk_wrapped(&command, wrapped, input)?;
                self.folders.add(&before);
            }
            Some(wrapped) => {
                self.in_subshell(|walker| walker.walk_wrapped(&command, wrapped, input))?
            }
            None => return Ok(self.built_in(&command)),
        }
        Ok(None)
    }

    fn walk_wrapped(
        &mut self,
        by: &Rc<Command>,
        wrapped: Wrapped,
        input: Option<&Word>,
    ) -> Parsed<()> {
        if self.depth >= MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        if let Some(folder) = &wrapped.folder {
            self.folders = self.folders.enter(folder);
        }
        let input_script = input.filter(|_| wrapped.runs_input);
        let mut uncertain = wrapped.uncertain || wrapped.runs_input && input.is_none();
        for script in wrapped.scripts.iter().chain(input_script) {
            uncertain |= !script.is_literal();
            self.script(&script.text.replace(UNKNOWN, "${_}"));
        }
        if uncertain {
            let why = format!("`{}` runs commands that the line does not show", by.shown());
            self.push(Action::Opaque(why));
        }
        // `xargs` keeps its input for itself.
        let input = input.filter(|_| by.program() != "xargs");
        self.depth += 1;
        let result = wrapped.commands.into_iter().try_for_each(|words| {
            self.run(Vec::new(), words, input, Some(by.clone()))
                .map(drop)
        });
        self.depth -= 1;
        result
    }

    /// Follows the built-ins that change the shell itself.
    fn built_in(&mut self, command: &Command) -> FoldersOnFailure {
        let args = command.args.as_slice();
        match command.name.text.as_str() {
            "cd" | "pushd" | "popd" => {
                self.folder_changes += 1;
                let options = Spec("-LPe").parse_leading(args);
                let entered = match (options.operands.as_slice(), &self.start.home) {
                    _ if options.unlisted.is_some() || self.folder_changes > MAX_FOLDER_CHANGES => {
                        Folders::unknown()
                    }
                    ([target], _) if !target.text.starts_with('+') => self.folders.enter(target),
                    ([], Some(home)) if command.name.text == "cd" => Folders::at(home),
                    _ => Folders::unknown(),
                };
                return Some(std::mem::replace(&mut self.folders, entered));
            }
            "export" | "declare" | "typeset" | "local" | "readonly" | "unset" => {
                let options = Spec("-aAfFgprxv").parse_leading(args);
                if options.unlisted.is_some() {
                    self.may_evaluate(&command.shown());
                }
                options.operands.iter().for_each(|word| self.set(word));
            }
            "read" => {
                let options = Spec("-ers -adinNptu=").parse_leading(args);
                let names = options.values("-a").chain(&options.operands);
                names.for_each(|word| self.set(word));
            }
            "printf" => {
                let options = Spec("-v=").parse_leading(args);
                options.values("-v").for_each(|word| self.set(word));
            }
            name if listed("let hash enable mapfile readarray shopt fc compgen", name) => {
                let why = format!("`{}` can change what the line runs", command.shown());
                self.push(Action::Opaque(why));
            }
            _ => {}
        }
        None
    }

    /// Notes that `NAME` or `NAME=value` sets a variable.
    fn set(&mut self, word: &Word) {
        match word
            .variable()
            .or(is_name(&word.text).then_some(&word.text))
        {
            Some(name) => self.push(Action::Set(name.to_owned())),
            None => self.may_evaluate(&word.source),
        }
    }
}
