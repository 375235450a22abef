//! Lets `fuzz/` choose where a reply's packets end, which no socket does.

use std::cell::Cell;

use tenon_http::reqwest::Response;

thread_local! {
    pub(crate) static RESPONSE: Cell<Option<Response>> = const { Cell::new(None) };
}

/// This thread's next request is not sent, and gets `response`.
pub fn answer_with(response: Response) {
    RESPONSE.set(Some(response));
}
