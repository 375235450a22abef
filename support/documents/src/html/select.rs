//! Picking pieces out of HTML, for pages whose layout the caller knows.

use dom_query::Document;
use serde::{Deserialize, Serialize};

use crate::isolate::{self, Job};

/// An element that [`select`] found. It is empty if there was none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Element {
    /// The text in it.
    pub text: String,
    /// Its `href`, as written.
    pub href: Option<String>,
}

/// For each element that `items` matches, the first match of each of `fields` inside it. All are
/// CSS selectors.
///
/// # Panics
///
/// If a selector is not valid.
pub fn select(html: &str, items: &str, fields: &[&str]) -> Vec<Vec<Element>> {
    let job = Job::Select {
        items: items.to_owned(),
        fields: fields.iter().map(|&field| field.to_owned()).collect(),
    };
    let find = || {
        let page = Document::from(html);
        let rows = page.select(items).iter().map(|item| {
            let found = fields.iter().map(|field| item.select_single(field));
            let elements = found.map(|element| Element {
                text: element.text().into(),
                href: element.attr("href").map(String::from),
            });
            elements.collect()
        });
        rows.collect()
    };
    isolate::parse(job, html.as_bytes(), find).unwrap_or_default()
}

/// A piece of HTML without its tags, and with its entities decoded.
pub fn fragment_text(html: &str) -> String {
    let strip = || Document::fragment(html).text().into();
    isolate::parse(Job::FragmentText, html.as_bytes(), strip).unwrap_or_default()
}
