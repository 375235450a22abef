//! Scores main-content extraction on the pages of scrapinghub/article-extraction-benchmark.
//!
//! Its argument is a folder with `ground-truth.json` and an `ID.html.gz` for each page. A page's
//! precision and recall count runs of four words; F1 comes from their averages over the pages.

use std::{collections::HashMap, error::Error, fs, io::Read, path::PathBuf};

use serde_json::{Map, Value};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("give the pages' folder")?);
    let truth: Map<_, Value> =
        serde_json::from_slice(&fs::read(folder.join("ground-truth.json"))?)?;
    let mut precision = 0.0;
    let mut recall = 0.0;
    for (id, page) in &truth {
        let mut html = Vec::new();
        let file = fs::File::open(folder.join(format!("{id}.html.gz")))?;
        flate2::read::GzDecoder::new(file).read_to_end(&mut html)?;
        let text = tenon_documents::html::main_content(&String::from_utf8_lossy(&html), None);
        let found = runs(&without_link_targets(&text.content));
        let wanted = runs(page["articleBody"].as_str().unwrap_or_default());
        let common = found
            .iter()
            .map(|(run, count)| *count.min(wanted.get(run).unwrap_or(&0)));
        let common = common.sum::<usize>() as f64;
        let share = |of: &HashMap<_, usize>| common / of.values().sum::<usize>().max(1) as f64;
        println!("{id:.12}  {:.3}  {:.3}", share(&found), share(&wanted));
        precision += share(&found) / truth.len() as f64;
        recall += share(&wanted) / truth.len() as f64;
    }
    let f1 = 2.0 * precision * recall / (precision + recall);
    println!("precision {precision:.3}, recall {recall:.3}, F1 {f1:.3}");
    Ok(())
}

fn without_link_targets(markdown: &str) -> String {
    let mut parts = markdown.split("](");
    let first = parts.next();
    let rest = parts.map(|part| part.split_once(')').map_or(part, |(_, after)| after));
    first.into_iter().chain(rest).collect::<Vec<_>>().join("]")
}

fn runs(text: &str) -> HashMap<String, usize> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let mut counts = HashMap::new();
    for run in words.windows(4) {
        *counts.entry(run.join(" ")).or_default() += 1;
    }
    counts
}
