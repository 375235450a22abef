//! Prints the text of a file: `cargo run -p tenon-documents --example read -- FILE`.

use std::{error::Error, time::Duration};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("name a file")?;
    let bytes = std::fs::read(&path)?;
    let text = tenon_documents::text_of(&path, bytes, Duration::from_secs(60)).await?;
    println!("{}", text.content);
    Ok(())
}
