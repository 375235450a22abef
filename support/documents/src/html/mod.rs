//! HTML as Markdown.
//!
//! A hostile page can make these functions loop or exhaust memory: run them
//! [`isolated`](crate::isolated).
//!
//! ```
//! let page = "<title>Hi</title><p>Read <a href='/more'>more</a>.</p>";
//! let text = tenon_documents::html::to_markdown(page, Some("https://example.com/"));
//! assert_eq!(text.title.as_deref(), Some("Hi"));
//! assert_eq!(text.content, "Read [more](https://example.com/more).");
//! ```

mod blocks;
mod inline;
mod main_content;
mod parse;
mod select;

use url::Url;

use self::blocks::Block;
pub use self::select::{Element, fragment_text, select};
use crate::{
    Text,
    isolate::{self, Job},
};

/// All that the page shows. Links are resolved against `url`.
pub fn to_markdown(html: &str, url: Option<&str>) -> Text {
    let job = Job::ToMarkdown {
        url: url.map(str::to_owned),
    };
    let whole = || convert(html, url, |blocks| vec![true; blocks.len()]);
    isolate::parse(job, html.as_bytes(), whole).unwrap_or_default()
}

/// The page without its menus, teasers, comments and the like.
pub fn main_content(html: &str, url: Option<&str>) -> Text {
    let job = Job::MainContent {
        url: url.map(str::to_owned),
    };
    isolate::parse(job, html.as_bytes(), || convert_main(html, url)).unwrap_or_default()
}

fn convert_main(html: &str, url: Option<&str>) -> Text {
    let mut embedded_text = None;
    let mut text = convert(html, url, |blocks| {
        let selection = main_content::choose_blocks(html, url, blocks);
        embedded_text = selection.embedded_text;
        selection.kept
    });
    text.content = embedded_text.unwrap_or(text.content);
    text
}

/// `choose` says for each of the page's blocks whether it is kept.
fn convert(html: &str, url: Option<&str>, choose: impl FnOnce(&[Block]) -> Vec<bool>) -> Text {
    let Some(page) = parse::tree(html) else {
        return parse::without_tags(html);
    };
    let url = url.and_then(|url| Url::parse(url).ok());
    let base = page.select_single("base[href]").attr("href");
    let base = base.and_then(|base| Url::options().base_url(url.as_ref()).parse(&base).ok());
    let blocks = blocks::collect(page.root(), base.or(url).as_ref());
    let kept = blocks.iter().zip(choose(&blocks));
    let title = ["title:not(svg *)", "h1"].into_iter().find_map(|selector| {
        let title = tenon_text::one_line(&page.select_single(selector).text(), 300);
        (!title.is_empty()).then_some(title)
    });
    Text {
        title,
        content: blocks::join(kept.filter_map(|(block, is_kept)| is_kept.then_some(block))),
    }
}

#[cfg(test)]
mod tests;
