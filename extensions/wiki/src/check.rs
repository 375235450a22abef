//! What is wrong with a wiki.

use std::{
    collections::{HashMap, HashSet},
    fmt,
    path::PathBuf,
};

use serde::Serialize;
use tenon_core::BoxError;

use crate::{
    Vault,
    graph::Graph,
    page::{Link, Page, heading_key},
};

/// One thing that [`Vault::check`] found.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind.
    pub kind: FindingKind,
    /// The page's name in the wiki.
    pub page: String,
    /// Its file.
    pub path: PathBuf,
    /// The line, for a link.
    pub line: Option<usize>,
    /// The link's target, or the cause.
    pub detail: String,
}

/// What can be wrong with a page.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingKind {
    /// A link leads to no page, attachment, heading or block.
    BrokenLink,
    /// No other page links to it.
    Orphan,
    /// Its front matter is not valid YAML.
    FrontMatter,
    /// It cannot be read.
    Unreadable,
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::BrokenLink => "broken link",
            Self::Orphan => "orphan",
            Self::FrontMatter => "front matter",
            Self::Unreadable => "unreadable",
        })
    }
}

impl Vault {
    /// The findings, page by page, with the orphans last.
    pub async fn check(&self) -> Result<Vec<Finding>, BoxError> {
        if !self.root.is_dir() {
            return Err(
                format!("the wiki's folder, {}, does not exist", self.root.display()).into(),
            );
        }
        let graph = self.graph().await?;
        let mut findings = Vec::new();
        let mut sections = HashMap::new();
        for (at, node) in graph.nodes.iter().enumerate() {
            let mut add = |kind, line, detail: &str| {
                findings.push(Finding {
                    kind,
                    page: node.name.clone(),
                    path: node.path.to_string_lossy().into_owned().into(),
                    line,
                    detail: detail.to_owned(),
                });
            };
            match &node.page {
                None => {}
                Some(Err(why)) => add(FindingKind::Unreadable, None, why),
                Some(Ok(page)) => {
                    if let Some(why) = &page.problem {
                        add(FindingKind::FrontMatter, None, why);
                    }
                    for link in page
                        .links
                        .iter()
                        .filter(|link| !is_valid_link(&graph, link, at, &mut sections))
                    {
                        let section = link.section.as_ref().map(|section| format!("#{section}"));
                        let target = format!("[[{}{}]]", link.page, section.unwrap_or_default());
                        add(FindingKind::BrokenLink, Some(link.line), &target);
                    }
                    if node.backlinks.is_empty() {
                        add(FindingKind::Orphan, None, "no page links to it");
                    }
                }
            }
        }
        findings.sort_by_key(|finding| finding.kind == FindingKind::Orphan);
        Ok(findings)
    }
}

/// `section_cache` holds each page's [`sections`], since many links may lead into one.
fn is_valid_link(
    graph: &Graph,
    link: &Link,
    from: usize,
    section_cache: &mut HashMap<usize, HashSet<String>>,
) -> bool {
    let Some(at) = graph.resolve(&link.page, Some(from)) else {
        return false;
    };
    let Some((page, section)) = graph.nodes[at].readable().zip(link.section.as_ref()) else {
        return true;
    };
    let sections = section_cache.entry(at).or_insert_with(|| sections(page));
    if section.starts_with('^') {
        sections.contains(section)
    } else {
        sections.contains(&heading_key(section))
    }
}

fn sections(page: &Page) -> HashSet<String> {
    let headings = page
        .headings
        .iter()
        .map(|heading| heading_key(&heading.text));
    headings
        .chain(page.blocks.iter().map(|block| format!("^{block}")))
        .collect()
}
