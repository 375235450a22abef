//! Parses a script, in the part of Rhai that scripts may use.

use std::{
    collections::HashSet,
    mem::take,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use rhai::{AST, Engine, LexError, ParseError, ParseErrorType, Position, Token};
use tenon_kit::host_api::ConfigKeys;

use crate::{
    ScriptError,
    api::{read_config_keys, read_webhooks},
    call::on_deep_stack,
    statements,
};

const MAX_EXPRESSION_DEPTH: usize = 256;
/// The most variables, and the most functions. The parser searches them all at each use of a name.
const MAX_NAMES: usize = 5000;
const FORBIDDEN: [&str; 3] = ["import", "export", "eval"];
/// Words that Rhai reserves, but that are natural names for a variable or a field.
const UNRESERVED: [&str; 24] = [
    "async",
    "await",
    "call",
    "case",
    "default",
    "go",
    "goto",
    "is",
    "match",
    "module",
    "new",
    "package",
    "protected",
    "public",
    "shared",
    "spawn",
    "static",
    "super",
    "sync",
    "thread",
    "use",
    "void",
    "with",
    "yield",
];

/// A parsed script.
pub(crate) struct Parsed {
    pub path: PathBuf,
    pub ast: AST,
    /// The calls that are a whole statement.
    pub statement_calls: HashSet<Position>,
    /// Those of them that end with a semicolon.
    pub calls_before_semicolon: HashSet<Position>,
    pub reads_config: bool,
    pub webhooks: Vec<String>,
    pub config_keys: ConfigKeys,
    /// Where the call that gave them stands.
    pub config_keys_at: Option<Position>,
}

/// What the tokens tell and the syntax tree does not keep.
#[derive(Default)]
struct TokenNotes {
    /// Where the last token stands, if it was a name.
    name: Option<Position>,
    /// The name before each parenthesis that is open.
    open: Vec<Option<Position>>,
    /// The call that the last token closed.
    closed: Option<Position>,
    before_semicolon: HashSet<Position>,
    config: bool,
    variables: usize,
}

impl TokenNotes {
    fn note(&mut self, token: &Token, at: Position) {
        let name = self.name.take();
        let closed = self.closed.take();
        match token {
            Token::Identifier(word) | Token::Reserved(word) => {
                self.name = Some(at);
                self.config |= word.as_str() == "config";
            }
            Token::Let | Token::Const => self.variables += 1,
            Token::LeftParen => self.open.push(name),
            Token::RightParen => self.closed = self.open.pop().flatten(),
            Token::Unit => self.closed = name,
            Token::SemiColon => self.before_semicolon.extend(closed),
            _ => {}
        }
    }
}

pub(crate) fn parse(path: &Path, text: &str) -> Result<Parsed, ScriptError> {
    let text = tenon_text::unix_lines(text.trim_start_matches('\u{feff}'));
    on_deep_stack(path, || {
        let notes = Arc::new(Mutex::new(TokenNotes::default()));
        let ast = parser(notes.clone()).compile(&text);
        let ast = ast.map_err(|error| describe(path, &error))?;
        let notes = take(&mut *notes.lock());
        let statement_calls = statements::calls(&ast);
        let (config_keys, config_keys_at) = read_config_keys(path, &ast)?.unzip();
        Ok(Parsed {
            path: path.to_owned(),
            webhooks: read_webhooks(&ast),
            ast,
            calls_before_semicolon: &statement_calls & &notes.before_semicolon,
            statement_calls,
            reads_config: notes.config,
            config_keys: config_keys.unwrap_or_default(),
            config_keys_at,
        })
    })
}

fn parser(notes: Arc<Mutex<TokenNotes>>) -> Engine {
    let mut engine = Engine::new_raw();
    #[cfg(not(feature = "small-engine"))]
    engine.set_optimization_level(rhai::OptimizationLevel::None);
    engine.set_max_expr_depths(MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_DEPTH);
    engine.set_max_functions(MAX_NAMES);
    for word in FORBIDDEN {
        engine.disable_symbol(word);
    }
    #[allow(deprecated, reason = "Rhai marks its volatile API this way")]
    engine.on_parse_token(move |token, at, _| {
        let mut notes = notes.lock();
        notes.note(&token, at);
        match token {
            Token::Let | Token::Const if notes.variables > MAX_NAMES => {
                let why = format!("it declares over {MAX_NAMES} variables");
                Token::LexError(LexError::Runtime(why).into())
            }
            Token::Reserved(word) if UNRESERVED.contains(&word.as_str()) => Token::Identifier(word),
            other => other,
        }
    });
    engine
}

fn describe(path: &Path, error: &ParseError) -> ScriptError {
    let message = match error.err_type() {
        ParseErrorType::Reserved(word)
        | ParseErrorType::BadInput(LexError::ImproperSymbol(word, _))
            if FORBIDDEN.contains(&word.as_str()) =>
        {
            format!("scripts have no `{word}`: a script is one file, and runs only its own code")
        }
        ParseErrorType::Reserved(word) if word == "null" || word == "nil" => {
            format!("Rhai has no `{word}`: write `()`")
        }
        ParseErrorType::TooManyFunctions => format!("it declares over {MAX_NAMES} functions"),
        other => other.to_string(),
    };
    ScriptError::new(path, error.position(), message)
}
