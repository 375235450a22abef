//! Scores the default settings on files in SQuAD's format, such as XQuAD's. Each paragraph becomes
//! a file, and each question is a query.
//!
//! `cargo run --release -p tenon-rag --example score_retrieval -- FILE.json…`

use std::{fs, path::Path, time::Instant};

use serde_json::Value;
use tenon_core::BoxError;
use tenon_rag::{
    Documents,
    index::{Embeddings, Environment, Index, Sources, Viewer},
};

struct Question {
    text: String,
    article: usize,
    file: String,
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    for set in std::env::args().skip(1) {
        let scratch = tempfile::tempdir()?;
        let files = scratch.path().join("files");
        let questions = write_files(&serde_json::from_slice(&fs::read(&set)?)?, &files)?;
        let embedder = Embeddings::default().embedder(&Environment::default())?;
        let indexes = [("keywords", None), ("hybrid", embedder)].map(|(name, embedder)| {
            let folder = scratch.path().join(name);
            let sources = Sources::new([&files]);
            (
                name,
                Index::new(&folder, sources, Documents::default(), embedder),
            )
        });
        println!("{set}");
        for (name, index) in &indexes {
            let start = Instant::now();
            let passages = index.update(|_| ()).await?.passages;
            index.embed(&Viewer::anyone(), |_| ()).await?;
            let indexed = start.elapsed();
            let start = Instant::now();
            let mut first = 0;
            for question in &questions {
                let best = index
                    .search(&question.text, None)
                    .await?
                    .next()
                    .transpose()?;
                first += usize::from(best.is_some_and(|hit| hit.path.ends_with(&question.file)));
            }
            let share = percent(first, questions.len());
            let each = start.elapsed() / questions.len() as u32;
            println!(
                "  {name}: right file first {share:.1}%; {passages} passages in {indexed:.1?}; {each:.1?} a query"
            );
        }
        // With every other article gone, its questions have nothing relevant to find.
        for question in questions
            .iter()
            .filter(|question| question.article % 2 == 1)
        {
            let _ = fs::remove_file(files.join(&question.file));
        }
        for (name, index) in &indexes {
            index.update(|_| ()).await?;
            let mut asked = [0, 0];
            let mut added = [0, 0];
            for question in &questions {
                let hits = index.search(&question.text, None).await?;
                let is_gone = question.article % 2;
                let hits: Vec<_> = hits.take(5).collect::<Result<_, _>>()?;
                let mut relevant = hits.iter().filter(|hit| hit.relevant);
                asked[is_gone] += 1;
                added[is_gone] += usize::from(
                    relevant.any(|hit| is_gone == 1 || hit.path.ends_with(&question.file)),
                );
            }
            let [right, wrong] = [0, 1].map(|at| percent(added[at], asked[at]));
            println!(
                "  {name}: the answer is added for {right:.1}%; something is for {wrong:.1}% of unanswerable questions"
            );
        }
    }
    Ok(())
}

fn percent(part: usize, whole: usize) -> f64 {
    100.0 * part as f64 / whole as f64
}

fn write_files(set: &Value, folder: &Path) -> Result<Vec<Question>, BoxError> {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let mut questions = Vec::new();
    fs::create_dir(folder)?;
    for (article, content) in list(&set["data"]).iter().enumerate() {
        for (number, paragraph) in list(&content["paragraphs"]).iter().enumerate() {
            let file = format!("p{article:03}{number:03}.txt");
            fs::write(
                folder.join(&file),
                paragraph["context"].as_str().ok_or("no context")?,
            )?;
            for question in list(&paragraph["qas"]) {
                let text = question["question"]
                    .as_str()
                    .ok_or("no question")?
                    .to_owned();
                questions.push(Question {
                    text,
                    article,
                    file: file.clone(),
                });
            }
        }
    }
    Ok(questions)
}
