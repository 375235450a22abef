//! Measures an index of synthetic text with synthetic vectors of 384 dimensions.
//!
//! `cargo run --release -p tenon-rag --example measure_index -- PASSAGES`

use std::{fs, path::Path, process::Command, sync::Arc, time::Instant};

use tenon_core::{BoxError, async_trait};
use tenon_rag::{
    Documents,
    index::{Embedder, Index, Purpose, Sources, Viewer},
};

const PASSAGES_A_FILE: usize = 10;
const VOCABULARY: f64 = 50_000.0;

struct Random;

#[async_trait]
impl Embedder for Random {
    fn identity(&self) -> String {
        "random".into()
    }

    async fn embed(&self, texts: Vec<String>, _: Purpose) -> Result<Vec<Vec<f32>>, BoxError> {
        let vector = |_| (0..384).map(|_| fastrand::f32() - 0.5).collect();
        Ok(texts.iter().map(vector).collect())
    }
}

/// Made-up words, as often as Zipf's law has them.
fn text(words: usize, is_chinese: bool) -> String {
    let word = |_| -> String {
        let mut own = fastrand::Rng::with_seed(VOCABULARY.powf(fastrand::f64()) as u64);
        if is_chinese {
            (0..2).map(|_| own.char('\u{4e00}'..='\u{59b7}')).collect()
        } else {
            (0..own.usize(3..10))
                .map(|_| own.lowercase())
                .chain([' '])
                .collect()
        }
    };
    (0..words).map(word).collect()
}

fn index(folder: &Path) -> Index {
    let sources = Sources::new([folder.join("files")]);
    Index::new(
        folder,
        sources,
        Documents::default(),
        Some(Arc::new(Random)),
    )
}

fn peak_memory() -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    peak.unwrap_or("unknown").trim().to_owned()
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    fastrand::seed(1);
    let argument = std::env::args()
        .nth(1)
        .ok_or("give the number of passages")?;
    let Ok(passages) = argument.parse::<usize>() else {
        return search(Path::new(&argument)).await;
    };
    let scratch = tempfile::tempdir()?;
    fs::create_dir(scratch.path().join("files"))?;
    for file in 0..passages / PASSAGES_A_FILE {
        let passage = |_| text(150, file % 4 == 0) + "\n\n";
        let content: String = (0..PASSAGES_A_FILE).map(passage).collect();
        fs::write(scratch.path().join(format!("files/{file}.txt")), content)?;
    }
    let index = index(scratch.path());
    let start = Instant::now();
    let passages = index.update(|_| ()).await?.passages;
    println!("{passages} passages read in {:.1?}", start.elapsed());
    index.embed(&Viewer::anyone(), |_| ()).await?;
    println!("peak memory while indexing: {}", peak_memory());
    // A process of its own, so that it has nothing in memory.
    Command::new(std::env::current_exe()?)
        .arg(scratch.path())
        .status()?;
    Ok(())
}

async fn search(folder: &Path) -> Result<(), BoxError> {
    let index = index(folder);
    let start = Instant::now();
    index.update(|_| ()).await?;
    index.embed(&Viewer::anyone(), |_| ()).await?;
    println!(
        "opening and re-indexing with nothing changed: {:.1?}",
        start.elapsed()
    );
    let mut times = Vec::new();
    for number in 0..400 {
        let query = text(8, number % 4 == 0);
        let start = Instant::now();
        let hits: Vec<_> = index
            .search(&query, None)
            .await?
            .take(5)
            .collect::<Result<_, _>>()?;
        times.push(start.elapsed());
        assert_eq!(hits.len(), 5);
    }
    times.sort();
    println!(
        "a query: median {:.1?}, 99th percentile {:.1?}",
        times[200], times[395]
    );
    println!("peak memory while searching: {}", peak_memory());
    Ok(())
}
