//! Parsing that survives deep nesting, which costs the parser quadratic time.

use std::{
    cell::{Cell, RefCell},
    iter::successors,
};

use dom_query::{Document, NodeRef};
use html5ever::{
    ParseOpts,
    tendril::TendrilSink,
    tokenizer::{
        BufferQueue, TagKind, Token, TokenSink, TokenSinkResult, Tokenizer, states::RawKind,
    },
};

use crate::Text;

/// Where browsers stop nesting, too.
pub(super) const DEEPEST: usize = 512;
const PIECE: usize = 4096;

/// `None` if the page is nested too deeply.
pub(super) fn tree(mut html: &str) -> Option<Document> {
    let mut options = ParseOpts::default();
    options.tree_builder.scripting_enabled = false;
    let mut parser = html5ever::parse_document(Document::default(), options);
    while !html.is_empty() {
        let piece;
        (piece, html) = html.split_at(html.floor_char_boundary(PIECE));
        parser.process(piece.into());
        let root = parser.tokenizer.sink.sink.root();
        if successors(Some(root), NodeRef::last_child)
            .nth(DEEPEST)
            .is_some()
        {
            return None;
        }
    }
    Some(parser.finish())
}

/// The text alone, which takes no tree.
pub(super) fn without_tags(html: &str) -> Text {
    let tokenizer = Tokenizer::new(Stripper::default(), Default::default());
    let input = BufferQueue::default();
    input.push_back(html.into());
    let _ = tokenizer.feed(&input);
    tokenizer.end();
    let text = tokenizer.sink.text.take();
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    Text {
        title: None,
        content: lines.collect::<Vec<_>>().join("\n"),
    }
}

#[derive(Default)]
struct Stripper {
    text: RefCell<String>,
    in_code: Cell<bool>,
}

impl TokenSink for Stripper {
    type Handle = ();

    fn process_token(&self, token: Token, _: u64) -> TokenSinkResult<()> {
        match token {
            Token::CharacterTokens(text) if !self.in_code.get() => {
                self.text.borrow_mut().push_str(&text);
            }
            Token::TagToken(tag) => {
                let opens = tag.kind == TagKind::StartTag;
                self.in_code
                    .set(opens && matches!(&*tag.name, "script" | "style"));
                if self.in_code.get() {
                    return TokenSinkResult::RawData(RawKind::Rawtext);
                }
                if super::blocks::is_block(&tag.name) || &*tag.name == "br" {
                    self.text.borrow_mut().push('\n');
                }
            }
            _ => {}
        }
        TokenSinkResult::Continue
    }
}
