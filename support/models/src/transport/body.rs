//! A request's body in pieces, which are sent as they are.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body::{Frame, SizeHint};

/// Up to this size the pieces are joined. A longer copy would be memory that each waiting run holds.
const SHORT: usize = 4 << 10;

#[derive(Clone, Default)]
pub(crate) struct Body(VecDeque<Bytes>);

impl Body {
    /// The JSON object that `start` begins, with `value` as that of its last field.
    pub fn closing(start: Vec<u8>, value: Vec<Bytes>) -> Self {
        let end = Bytes::from_static(b"}");
        [start.into()]
            .into_iter()
            .chain(value)
            .chain([end])
            .collect()
    }

    fn len(&self) -> usize {
        self.0.iter().map(Bytes::len).sum()
    }

    pub fn is_cheap_to_join(&self) -> bool {
        self.0.len() == 1 || self.len() <= SHORT
    }

    pub fn join(mut self) -> Bytes {
        match self.0.make_contiguous() {
            [whole] => whole.clone(),
            pieces => pieces.concat().into(),
        }
    }
}

impl FromIterator<Bytes> for Body {
    fn from_iter<I: IntoIterator<Item = Bytes>>(pieces: I) -> Self {
        Self(
            pieces
                .into_iter()
                .filter(|piece| !piece.is_empty())
                .collect(),
        )
    }
}

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Poll::Ready(self.0.pop_front().map(|piece| Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_empty()
    }

    /// Exact, since some servers refuse a request with no `Content-Length`.
    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.len() as u64)
    }
}
