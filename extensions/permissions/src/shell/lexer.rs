//! Splits a line into tokens, and hands them to `brush-parser`'s grammar.
//!
//! The limits here keep that grammar, which recurses and backtracks, within its stack and its time.

use std::sync::Arc;

use brush_parser::{ParserOptions, SourcePosition, SourceSpan, Token, ast};

use super::scanner::{MAX_DEPTH, Parsed, Scanner, TOO_DEEP};
use super::word::{Atom, Word, is_name, is_name_character};
use crate::word_list::listed;

const MAX_TOKENS: usize = 10_000;
/// The grammar recurses once for each of these.
const OPENERS: &str = "( { ! if while until for case coproc";
const MAX_OPENERS: usize = 200;
/// The grammar may read a `case` twice, so each nested one doubles its time.
const MAX_CASES: usize = 8;
const TOO_COMPLEX: &str = "it is too complex";

/// Longest first.
const OPERATORS: [&str; 24] = [
    "<<<", "<<-", "&>>", ";;&", "&&", "||", ";;", ";&", "|&", "&>", "<<", ">>", "<&", ">&", "<>",
    ">|", "&", "|", ";", "(", ")", "<", ">", "\n",
];

pub(super) fn parse(tokens: &[Token]) -> Parsed<ast::Program> {
    let count = |list| tokens.iter().filter(|t| listed(list, t.to_str())).count();
    if count(OPENERS) > MAX_OPENERS || count("case") > MAX_CASES {
        return Err(TOO_COMPLEX);
    }
    let options = ParserOptions {
        enable_extended_globbing: false,
        ..ParserOptions::default()
    };
    brush_parser::parse_tokens(tokens, &options).map_err(|_| "its syntax is not understood")
}

/// A here-document whose body starts after the next line break.
struct PendingDocument {
    /// The token that is to hold the body.
    slot: usize,
    tag: String,
    quoted: bool,
    strips_tabs: bool,
}

#[derive(Default)]
struct Tokens {
    list: Vec<Token>,
    /// Each `(` and `case` that is not closed yet.
    open: Vec<&'static str>,
    documents: Vec<PendingDocument>,
}

impl Tokens {
    /// The grammar takes a number for a descriptor if its span touches the next token's.
    fn span(&self, touches_next: bool) -> SourceSpan {
        let at = |index| {
            Arc::new(SourcePosition {
                index,
                ..SourcePosition::default()
            })
        };
        let start = self.list.len() * 2;
        SourceSpan {
            start: at(start),
            end: at(start + 1 + usize::from(touches_next)),
        }
    }

    fn operator(&mut self, text: &str) {
        self.list
            .push(Token::Operator(text.into(), self.span(false)));
    }

    fn word(&mut self, text: &str, touches_next: bool) {
        self.list
            .push(Token::Word(text.into(), self.span(touches_next)));
    }

    fn last(&self) -> &str {
        self.list.last().map_or("\n", Token::to_str)
    }

    fn at_command(&self) -> bool {
        let before =
            "; ;; ;& ;;& & && | || |& ( ) { } ! if then elif else while until do fi done esac";
        self.last() == "\n" || listed(before, self.last())
    }

    /// `((…))` goes to the grammar as one word, which is expanded like any other.
    fn arithmetic(&mut self, expression: &str) {
        let sections = if self.last() == "for" { 2 } else { 0 };
        self.operator("(");
        self.operator("(");
        self.word(&format!("$(({expression}))"), false);
        for _ in 0..sections {
            self.operator(";");
            self.word("0", false);
        }
        self.operator(")");
        self.operator(")");
    }
}

impl Scanner<'_> {
    /// Reads to the end of the text or, in a substitution, past the `)` that ends it.
    pub fn tokens(&mut self, in_substitution: bool) -> Parsed<Vec<Token>> {
        let mut tokens = Tokens::default();
        loop {
            while self.eat(" ") || self.eat("\t") {}
            match self.peek() {
                _ if tokens.list.len() > MAX_TOKENS => return Err(TOO_COMPLEX),
                _ if tokens.open.len() > MAX_DEPTH => return Err(TOO_DEEP),
                None if in_substitution => return Err("a `(` is not closed"),
                None => break,
                Some('#') => self.position += self.rest().find('\n').unwrap_or(self.rest().len()),
                Some(')') if in_substitution && tokens.open.is_empty() => {
                    self.eat(")");
                    break;
                }
                Some(_) => self.token(&mut tokens, in_substitution)?,
            }
        }
        match tokens.open.last() {
            Some(&"(") => Err("a `(` is not closed"),
            _ if !tokens.documents.is_empty() => Err("a here-document is not closed"),
            _ => Ok(tokens.list),
        }
    }

    fn token(&mut self, tokens: &mut Tokens, in_substitution: bool) -> Parsed<()> {
        if self.at_arithmetic() && self.eat("((") {
            let start = self.position;
            self.arithmetic('(', ')')?;
            tokens.arithmetic(&self.text[start..self.position - 1]);
            return self.eat(")").then_some(()).ok_or("a `((` is not closed");
        }
        if self.at_process_substitution() {
            return self.word_token(tokens);
        }
        let Some(operator) = OPERATORS.into_iter().find(|operator| self.eat(operator)) else {
            return self.word_token(tokens);
        };
        match operator {
            // Without the line break, the grammar takes `( (a) )` for arithmetic.
            "(" if tokens.last() == "(" => {
                tokens.operator("\n");
                tokens.open.push("(");
            }
            "(" => tokens.open.push("("),
            ")" if tokens.open.last() == Some(&"(") => drop(tokens.open.pop()),
            _ => {}
        }
        tokens.operator(operator);
        match operator {
            "<<" | "<<-" => self.here_tag(tokens, operator == "<<-")?,
            "\n" => {
                for document in std::mem::take(&mut tokens.documents) {
                    let body = self.here_body(&document, in_substitution)?;
                    tokens.list[document.slot] = Token::Word(body, tokens.span(false));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn word_token(&mut self, tokens: &mut Tokens) -> Parsed<()> {
        let start = self.position;
        let atoms = self.word()?;
        let mut text = self.text[start..self.position].to_owned();
        if atoms.iter().all(|atom| matches!(atom, Atom::Bare(_))) {
            text = text.replace("\\\n", "");
        }
        match text.as_str() {
            "case" if tokens.at_command() => tokens.open.push("case"),
            "esac" if tokens.at_command() && tokens.open.last() == Some(&"case") => {
                tokens.open.pop();
            }
            _ => {}
        }
        let redirects = matches!(self.peek(), Some('<' | '>'));
        if redirects && text.starts_with('{') && text.ends_with('}') {
            return Err("it keeps a descriptor in a variable");
        }
        // The grammar's search for `name[index]=` backtracks; empty quotes change nothing else.
        let after_name = text.trim_start_matches(is_name_character);
        if after_name.starts_with('[') && is_name(&text[..text.len() - after_name.len()]) {
            text.insert_str(0, "''");
        }
        tokens.word(&text, redirects && text.len() < 10);
        Ok(())
    }

    fn here_tag(&mut self, tokens: &mut Tokens, strips_tabs: bool) -> Parsed<()> {
        while self.eat(" ") || self.eat("\t") {}
        let start = self.position;
        let atoms = self.word()?;
        let source = &self.text[start..self.position];
        if atoms.is_empty() || source.contains(['$', '`', '(']) || source.starts_with(['~', '#']) {
            return Err("a here-document has no plain end marker");
        }
        let quoted = !atoms.iter().all(|atom| matches!(atom, Atom::Bare(_)));
        tokens.word(if quoted { "'END'" } else { "END" }, false);
        tokens.documents.push(PendingDocument {
            slot: tokens.list.len(),
            tag: Word::from_atoms(&atoms, source.into(), None).text,
            quoted,
            strips_tabs,
        });
        tokens.word("", false);
        tokens.word("END", false);
        Ok(())
    }

    fn here_body(&mut self, document: &PendingDocument, in_substitution: bool) -> Parsed<String> {
        let mut body = String::new();
        let mut line = String::new();
        for part in self.rest().split_inclusive('\n') {
            self.position += part.len();
            let part = part.strip_suffix('\n').unwrap_or(part);
            line.push_str(part);
            let backslashes = part.len() - part.trim_end_matches('\\').len();
            if !document.quoted && backslashes % 2 == 1 {
                line.pop();
                continue;
            }
            let stripped = line.trim_start_matches(|c| c == '\t' && document.strips_tabs);
            if stripped == document.tag || line == document.tag {
                return Ok(body);
            }
            // Some versions of bash end the document, and the substitution, at `END)`.
            if in_substitution && stripped.starts_with(&document.tag) && stripped.contains(')') {
                break;
            }
            body.extend([stripped, "\n"]);
            line.clear();
        }
        Err("a here-document is not closed")
    }
}
