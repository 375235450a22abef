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
pub(super) const MAX_DEPTH: usize = 512;
/// The depth is checked after each chunk of this size.
const CHUNK_BYTES: usize = 4096;

/// `None` if the page is nested too deeply.
pub(super) fn tree(mut html: &str) -> Option<Document> {
    let mut options = ParseOpts::default();
    options.tree_builder.scripting_enabled = false;
    let mut parser = html5ever::parse_document(Document::default(), options);
    while !html.is_empty() {
        let (chunk, rest) = html.split_at(html.floor_char_boundary(CHUNK_BYTES));
        parser.process(chunk.into());
        html = rest;
        let root = parser.tokenizer.sink.sink.root();
        if successors(Some(root), NodeRef::last_child)
            .nth(MAX_DEPTH)
            .is_some()
        {
            return None;
        }
    }
    Some(parser.finish())
}

/// Only the text, for a page that is too deep to be parsed into a tree.
pub(super) fn without_tags(html: &str) -> Text {
    let tokenizer = Tokenizer::new(TagStripper::default(), Default::default());
    let input = BufferQueue::default();
    input.push_back(html.into());
    let _ = tokenizer.feed(&input);
    tokenizer.end();
    let text = tokenizer.sink.text.take();
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join("\n").into()
}

#[derive(Default)]
struct TagStripper {
    text: RefCell<String>,
    in_script: Cell<bool>,
}

impl TokenSink for TagStripper {
    type Handle = ();

    fn process_token(&self, token: Token, _: u64) -> TokenSinkResult<()> {
        match token {
            Token::CharacterTokens(text) if !self.in_script.get() => {
                self.text.borrow_mut().push_str(&text);
            }
            Token::TagToken(tag) => {
                let opens = tag.kind == TagKind::StartTag;
                self.in_script
                    .set(opens && matches!(&*tag.name, "script" | "style"));
                if self.in_script.get() {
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
