//! Each release's index, in `snapshots/stored`, is searched as it is and keeps its vectors.
//!
//! `TENON_UPDATE=1` adds this version's, if it has none.
#![cfg(test)]

use std::{fs, path::Path, sync::Arc};

use tenon_core::{BoxError, async_trait};
use tenon_index::{Embedder, Format, Index, Passage, Purpose, Sources, Viewer};

const RELEASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../snapshots/stored");
const FILES: [(&str, &str); 3] = [
    ("shop.md", "# Refunds\n\nA refund is paid within 30 days."),
    ("garage.md", "# Garage\n\nBook your car for Tuesday."),
    ("请假.md", "# 年假\n\n员工每年有十五天带薪年假。"),
];

struct Markdown;

impl Format for Markdown {
    fn name(&self) -> &str {
        "markdown-1"
    }

    fn wants(&self, _: &Path) -> bool {
        true
    }

    fn read(&self, _: &Path, bytes: Vec<u8>) -> Result<Vec<Passage>, String> {
        let text = String::from_utf8(bytes).map_err(|error| error.to_string())?;
        Ok(Passage::of_markdown(&text, 1, ""))
    }
}

/// A dimension for each topic.
struct Topics;

#[async_trait]
impl Embedder for Topics {
    fn identity(&self) -> String {
        "topics".into()
    }

    async fn embed(&self, texts: Vec<String>, _: Purpose) -> Result<Vec<Vec<f32>>, BoxError> {
        let topics = [["refund", "money"], ["car", "vehicle"], ["年假", "holiday"]];
        let vector = |text: &String| {
            let is_about = |words: [&str; 2]| words.iter().any(|word| text.contains(word));
            topics.map(|words| f32::from(is_about(words)) + 0.01).into()
        };
        Ok(texts.iter().map(vector).collect())
    }
}

fn index_in(folder: &Path) -> Index {
    let docs = folder.join("docs");
    fs::create_dir(&docs).unwrap();
    FILES
        .iter()
        .for_each(|(name, text)| fs::write(docs.join(name), text).unwrap());
    Index::new(
        folder,
        Sources::new([docs]),
        Markdown,
        Some(Arc::new(Topics)),
    )
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match (entry.path(), to.join(entry.file_name())) {
            (from, to) if from.is_dir() => copy(&from, &to),
            (from, to) => _ = fs::copy(from, to).unwrap(),
        }
    }
}

/// How many passages had to be embedded.
async fn bring_up_to_date(index: &Index) -> usize {
    assert_eq!(index.update(|_| {}).await.unwrap().passages, 3);
    index.embed(&Viewer::anyone(), |_| {}).await.unwrap()
}

#[tokio::test]
async fn each_releases_index_is_searched_as_it_is_and_keeps_its_vectors() {
    let own = Path::new(RELEASES).join(concat!(env!("CARGO_PKG_VERSION"), "/index"));
    if std::env::var_os("TENON_UPDATE").is_some() && !own.exists() {
        let folder = tempfile::tempdir().unwrap();
        let index = index_in(folder.path());
        assert_eq!(bring_up_to_date(&index).await, 3);
        copy(index.folder(), &own);
    }
    assert!(own.is_dir(), "run this with TENON_UPDATE=1");
    for release in fs::read_dir(RELEASES).unwrap() {
        let folder = tempfile::tempdir().unwrap();
        let index = index_in(folder.path());
        copy(&release.unwrap().path().join("index"), index.folder());
        for (query, file) in [("days", 0), ("vehicle", 1), ("员工", 2), ("holiday", 2)] {
            let best = index.search(query, None).await.unwrap().next().unwrap();
            assert_eq!(best.unwrap().passage.text, FILES[file].1, "{query}");
        }
        assert_eq!(bring_up_to_date(&index).await, 0);
    }
}
