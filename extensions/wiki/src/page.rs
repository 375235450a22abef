//! Parsing a page: its names, tags, headings and links.

use std::path::Path;

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenon_index::{Format, Passage, Place};
use tenon_text::{LARGEST_WRITTEN, check_size};

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Page {
    /// Its `title` and `aliases`.
    pub aliases: Vec<String>,
    pub tags: Vec<String>,
    pub links: Vec<Link>,
    pub headings: Vec<Heading>,
    /// The names after `^` that links can point to.
    pub blocks: Vec<String>,
    /// Its `description`, or how it begins.
    pub summary: String,
    /// What is wrong with its front matter.
    pub problem: Option<String>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Link {
    /// Empty for the page itself.
    pub page: String,
    /// What follows `#`.
    pub section: Option<String>,
    pub line: usize,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Heading {
    pub text: String,
    pub level: usize,
    pub line: usize,
}

impl Link {
    /// From `Page#Section|label`, with or without its brackets.
    pub fn parse(text: &str, line: usize) -> Self {
        let text = text
            .trim()
            .trim_start_matches("![[")
            .trim_start_matches("[[")
            .trim_end_matches("]]");
        // In a table, the bar is escaped.
        let target = text
            .split('|')
            .next()
            .unwrap_or_default()
            .trim_end_matches('\\');
        let (page, sections) = target.split_once('#').unwrap_or((target, ""));
        let section = sections
            .rsplit('#')
            .next()
            .map(str::trim)
            .filter(|s| !s.is_empty());
        Self {
            page: page.trim().to_owned(),
            section: section.map(str::to_owned),
            line,
        }
    }
}

pub(crate) fn is_page(path: &Path) -> bool {
    path.extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("md"))
}

pub(crate) fn decode(bytes: &[u8]) -> Result<String, String> {
    check_size(bytes.len() as u64, LARGEST_WRITTEN).map_err(|error| error.to_string())?;
    let text = tenon_text::decode(bytes).map_err(|error| error.to_string())?;
    Ok(tenon_text::unix_lines(&text))
}

impl Page {
    pub fn parse(text: &str) -> Self {
        let document = tenon_front_matter::parse(text);
        let field = |names: &[&str]| -> Vec<String> {
            let fields = document.fields.iter();
            let named = fields.filter(|(key, _)| names.contains(&&*key.to_lowercase()));
            named.flat_map(|(_, value)| strings(value)).collect()
        };
        let tags = field(&["tags", "tag"])
            .join(" ")
            .replace(['#', ',', '，'], " ");
        let mut page = Self {
            aliases: field(&["title", "aliases", "alias"]),
            tags: tags.split_whitespace().map(str::to_owned).collect(),
            summary: field(&["description", "summary"]).join(" "),
            problem: document.problem.clone(),
            ..Self::default()
        };
        let front = text
            .get(..text.len() - document.body.len())
            .unwrap_or_default();
        for (text, line) in front.lines().zip(1..) {
            page.scan_links(text, line);
        }
        let prose = page.scan_markdown(document.body, document.body_line);
        // Between `%%` and `%%` is a comment.
        let mut in_comment = false;
        for (text, line) in prose.lines().zip(document.body_line..) {
            for (number, part) in text.split("%%").enumerate() {
                in_comment ^= number > 0;
                if !in_comment {
                    page.scan_links(part, line);
                    page.scan_tags_and_blocks(part);
                }
            }
        }
        page.links.sort_by_key(|link| link.line);
        page.tags.sort();
        page.tags.dedup();
        page.summary = tenon_text::one_line(&page.summary, 240);
        page
    }

    /// Takes the headings, Markdown's own links and the first paragraph, and gives `body` with its
    /// code blanked out.
    fn scan_markdown(&mut self, body: &str, first_line: usize) -> String {
        let breaks: Vec<_> = body.match_indices('\n').map(|(at, _)| at).collect();
        let line = |at: usize| first_line + breaks.partition_point(|&end| end < at);
        let mut prose = body.as_bytes().to_vec();
        let mut in_heading = false;
        let options = Options::ENABLE_FOOTNOTES | Options::ENABLE_MATH | Options::ENABLE_TABLES;
        // The parser does not see the end of a code block whose fence is followed by a tab.
        let untabbed = body.split_inclusive('\n').map(|line| {
            let (text, blanks) = line.split_at(line.trim_end().len());
            text.to_owned() + &blanks.replace('\t', " ")
        });
        let untabbed: String = untabbed.collect();
        for (event, range) in Parser::new_ext(&untabbed, options).into_offset_iter() {
            if let (Event::Text(text) | Event::Code(text), Some(heading), true) =
                (&event, self.headings.last_mut(), in_heading)
            {
                heading.text.push_str(text);
            }
            match event {
                Event::Start(Tag::CodeBlock(_))
                | Event::Code(_)
                | Event::InlineHtml(_)
                | Event::InlineMath(_)
                | Event::DisplayMath(_) => {
                    let code = prose[range].iter_mut();
                    code.filter(|byte| **byte != b'\n')
                        .for_each(|byte| *byte = b' ');
                }
                Event::Start(Tag::Heading { level, .. }) => {
                    in_heading = true;
                    self.headings.push(Heading {
                        text: String::new(),
                        level: level as usize,
                        line: line(range.start),
                    });
                }
                Event::End(TagEnd::Heading(_)) => in_heading = false,
                Event::Start(Tag::Paragraph | Tag::List(_)) if self.summary.is_empty() => {
                    body[range].clone_into(&mut self.summary);
                }
                Event::Start(
                    Tag::Link {
                        link_type,
                        dest_url,
                        ..
                    }
                    | Tag::Image {
                        link_type,
                        dest_url,
                        ..
                    },
                ) if link_type != LinkType::Email
                    && !dest_url.contains(':')
                    && !dest_url.is_empty() =>
                {
                    let target = percent_decode_str(&dest_url).decode_utf8_lossy();
                    self.links.push(Link::parse(&target, line(range.start)));
                }
                _ => {}
            }
        }
        String::from_utf8_lossy(&prose).into_owned()
    }

    fn scan_links(&mut self, text: &str, line: usize) {
        let targets = text
            .split("[[")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once("]]")?.0));
        let targets = targets.filter(|target| !target.trim().is_empty());
        self.links
            .extend(targets.map(|target| Link::parse(target, line)));
    }

    fn scan_tags_and_blocks(&mut self, text: &str) {
        for word in text.split_whitespace() {
            let is_name = |c: char| c.is_alphanumeric() || "_-/".contains(c);
            let name = |rest: &str| rest.split(|c| !is_name(c)).next().map(str::to_owned);
            let tag = word.strip_prefix('#').and_then(name);
            self.tags
                .extend(tag.filter(|tag| tag.contains(|c: char| !c.is_numeric())));
            self.blocks.extend(word.strip_prefix('^').and_then(name));
        }
    }

    /// The heading that `section` names.
    pub fn heading(&self, section: &str) -> Option<&Heading> {
        let wanted = heading_key(section);
        self.headings
            .iter()
            .find(|heading| heading_key(&heading.text) == wanted)
    }
}

/// A heading as it is compared: only letters and digits, since links drop or replace punctuation.
pub(crate) fn heading_key(heading: &str) -> String {
    heading
        .to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "")
}

fn strings(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::String(text) if !text.trim().is_empty() => vec![text.trim().to_owned()],
        Value::Number(number) => vec![number.to_string()],
        _ => Vec::new(),
    }
}

/// Pages for the index: each passage is headed by the page's names.
pub(crate) struct Pages;

impl Format for Pages {
    fn name(&self) -> &str {
        "wiki1"
    }

    fn wants(&self, path: &Path) -> bool {
        is_page(path)
    }

    fn read(&self, path: &Path, bytes: Vec<u8>) -> Result<Vec<Passage>, String> {
        let text = decode(&bytes)?;
        let document = tenon_front_matter::parse(&text);
        let page = Page::parse(&text);
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let names: Vec<_> = [name.into_owned()]
            .into_iter()
            .chain(page.aliases)
            .collect();
        let title = names.join(", ");
        let mut passages = Passage::of_markdown(document.body, document.body_line, &title);
        let front = text
            .get(..text.len() - document.body.len())
            .unwrap_or_default();
        for mut passage in Passage::of_plain(front) {
            passage.heading.clone_from(&title);
            passages.push(passage);
        }
        if passages.is_empty() {
            let mut passage = Passage::new(title);
            passage.place = Some(Place::Lines(1, 1));
            passages.push(passage);
        }
        Ok(passages)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_and_tags_are_read_as_obsidian_writes_them_and_not_from_code_or_comments() {
        let page = Page::parse(
            "---\naliases: [退款, Money back]\ntags: a, b/c\nup: \"[[Home]]\"\n---\n\
             # Refunds\nSee [[Billing#Due dates|when]], ![[plan.png]] and [it](My%20Page.md). #政策 #1\n\n\
             | a |\n|---|\n| [[Table\\|label]] |\n\n`[[no]]` %% [[hidden]]\n#no %% [x](https://e.org/#no) ^b1\n\
             ```\n[[no]] #no\n```\n",
        );
        let links: Vec<_> = page
            .links
            .iter()
            .map(|l| (&*l.page, l.section.as_deref(), l.line))
            .collect();
        let expected = [
            ("Home", None, 4),
            ("My Page.md", None, 7),
            ("Billing", Some("Due dates"), 7),
            ("plan.png", None, 7),
            ("Table", None, 11),
        ];
        assert_eq!(links, expected);
        assert_eq!(page.tags, ["a", "b/c", "政策"]);
        assert_eq!(page.aliases, ["退款", "Money back"]);
        assert_eq!(page.blocks, ["b1"]);
    }

    #[test]
    fn every_kind_of_line_end_gives_the_same_page() {
        for end in ["\n", "\r\n", "\r"] {
            let text = ["---", "aliases: [Moon]", "---", "[[Budget]]"].join(end);
            let page = Page::parse(&decode(text.as_bytes()).unwrap());
            assert_eq!((&*page.aliases[0], page.links[0].line), ("Moon", 4));
        }
    }
}
