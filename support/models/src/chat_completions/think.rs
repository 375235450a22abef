//! Takes a leading `<think>…</think>` out of the answer, wherever the pieces were cut.

/// Which side of the closing tag a piece of content is on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Side {
    Reasoning,
    Answer,
}

pub(super) struct ThinkTag {
    open: &'static str,
    close: &'static str,
    state: State,
    /// Text that may yet turn out to be part of a tag.
    held: String,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Start,
    Inside,
    JustClosed,
    Answer,
}

impl ThinkTag {
    pub fn new((open, close): (&'static str, &'static str)) -> Self {
        Self {
            open,
            close,
            state: State::Start,
            held: String::new(),
        }
    }

    pub fn push(&mut self, piece: &str, emit: &mut impl FnMut(Side, &str)) {
        match self.state {
            State::Answer => emit(Side::Answer, piece),
            State::Start => self.look_for_open(piece, emit),
            State::Inside => self.look_for_close(piece, emit),
            State::JustClosed => {
                let answer = piece.trim_start();
                if !answer.is_empty() {
                    self.state = State::Answer;
                    emit(Side::Answer, answer);
                }
            }
        }
    }

    pub fn is_untouched(&self) -> bool {
        self.state == State::Start && self.held.is_empty()
    }

    /// Gives up what is still held: it was no tag after all.
    pub fn finish(&mut self, emit: &mut impl FnMut(Side, &str)) {
        let side = if self.state == State::Inside {
            Side::Reasoning
        } else {
            Side::Answer
        };
        emit(side, &std::mem::take(&mut self.held));
    }

    fn look_for_open(&mut self, piece: &str, emit: &mut impl FnMut(Side, &str)) {
        // Bounds the rescanning of an answer that is nothing but white space.
        const MAX_HELD: usize = 1024;
        let text = std::mem::take(&mut self.held) + piece;
        if let Some(rest) = text.trim_start().strip_prefix(self.open) {
            self.state = State::Inside;
            self.look_for_close(rest, emit);
        } else if self.open.starts_with(text.trim_start()) && text.len() < MAX_HELD {
            self.held = text;
        } else {
            self.state = State::Answer;
            emit(Side::Answer, &text);
        }
    }

    fn look_for_close(&mut self, piece: &str, emit: &mut impl FnMut(Side, &str)) {
        self.held.push_str(piece);
        if let Some(at) = self.held.find(self.close) {
            let text = std::mem::take(&mut self.held);
            emit(Side::Reasoning, &text[..at]);
            self.state = State::JustClosed;
            return self.push(&text[at + self.close.len()..], emit);
        }
        let maybe_tag = self
            .held
            .rfind('<')
            .filter(|&at| self.close.starts_with(&self.held[at..]));
        let certain = maybe_tag.unwrap_or(self.held.len());
        emit(Side::Reasoning, &self.held[..certain]);
        self.held.drain(..certain);
    }
}
