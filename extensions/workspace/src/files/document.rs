//! `read_file` for PDFs, Office files and notebooks. CSV is shown as it is, so that it can be edited.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tenon_documents::{Kind, Text, isolated};
use tenon_kit::budget::RESULT_BYTES;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::{read_whole, revision::Revision};

const LARGEST: u64 = 64 << 20;
const TIMEOUT: Duration = Duration::from_secs(60);
const HEADER_CHARACTERS: usize = 600;

/// The latest document of more than a page, so that it is not parsed again for each.
static LATEST: Mutex<Option<(PathBuf, Revision, Arc<str>)>> = Mutex::new(None);

/// The text of the file that starts with `sample`; `None` if it is no document. It blocks.
pub(super) fn text(
    path: &Path,
    sample: &[u8],
    stop: &CancellationToken,
) -> io::Result<Option<Arc<str>>> {
    let kind = Kind::of(&path.to_string_lossy(), sample);
    let Some(kind) = kind.filter(|&kind| kind != Kind::Csv) else {
        return Ok(None);
    };
    let revision = Revision::of(path);
    if let Some((known, at, text)) = &*LATEST.lock()
        && (known.as_path(), at) == (path, &revision)
    {
        return Ok(Some(text.clone()));
    }
    let text: Arc<str> = match parse(kind, path, stop) {
        Ok(text) => text.content.into(),
        // As text, it can be repaired: after a merge conflict, for example.
        Err(_) if kind == Kind::Notebook => return Ok(None),
        Err(error) => return Err(error),
    };
    if text.len() > RESULT_BYTES {
        *LATEST.lock() = Some((path.to_owned(), revision, text.clone()));
    }
    Ok(Some(text))
}

fn parse(kind: Kind, path: &Path, stop: &CancellationToken) -> io::Result<Text> {
    let bytes = read_whole(path, LARGEST)?;
    let reading = isolated(TIMEOUT, move || kind.read(&bytes).map(Text::from));
    let runtime = Handle::try_current().map_err(io::Error::other)?;
    let read = runtime.block_on(stop.run_until_cancelled(reading));
    read.unwrap_or_else(|| Err("cancelled".into()))
        .map_err(io::Error::other)
}

/// What to say under a page that starts at `line`. `converted` is what [`text`] gave.
pub(super) fn remark(
    path: &Path,
    sample: &[u8],
    converted: Option<&str>,
    line: u64,
) -> Option<String> {
    let above = usize::try_from(line - 1).ok()?;
    let header = match (Kind::of(&path.to_string_lossy(), sample)?, converted) {
        (Kind::Notebook, Some(_)) => {
            let advice =
                "The file itself is JSON: to edit a cell, use grep to see how it is spelled there.";
            return Some(advice.into());
        }
        (Kind::Csv, _) if above > 0 => {
            let table = Text::from(Kind::Csv.read(sample).ok()?).content;
            let header = tenon_text::tables(&table).into_iter().next()?.header;
            table[header].lines().next()?.to_owned()
        }
        (_, text) => {
            let start = text?.split_inclusive('\n').take(above).map(str::len).sum();
            tenon_text::header_row_at(text?, start)?.to_owned()
        }
    };
    let header = tenon_text::one_line(&header, HEADER_CHARACTERS);
    Some(format!("The table's header is: {header}"))
}
