//! Finding the lines that match a regular expression.

use std::io::{self, Read};

use globset::GlobMatcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder};
use tenon_kit::files::open_listed;
use tenon_text::encoding_rs::UTF_8;
use tokio_util::sync::CancellationToken;

use super::{
    Grep,
    listing::Listing,
    matches::{Matches, Report},
    names,
    walk::{Found, Visitor},
};
use crate::{
    blocking::Cancellable,
    files::encoding::{self, SAMPLE_BYTES},
    tool::Action,
};

const LONGEST_LINE: usize = 64 << 20;

pub(super) struct LineSearch {
    matcher: RegexMatcher,
    searcher: Searcher,
    file_filter: Option<GlobMatcher>,
    report: Report,
    /// Room for the start of each file in turn.
    sample: Vec<u8>,
}

impl LineSearch {
    pub(super) fn new(
        pattern: &str,
        file_filter: Option<&str>,
        report: Report,
    ) -> Result<Self, String> {
        let matcher = RegexMatcherBuilder::new()
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .build(pattern)
            .map_err(|error| {
                // The lines before the last only repeat the pattern.
                let error = error.to_string();
                let why = tenon_text::one_line(error.lines().last().unwrap_or_default(), 200);
                format!(
                    "the pattern is not a regular expression for one line ({why}). \
                     Put a backslash before any of \\.+*?()|[]{{}}^$ that is meant literally."
                )
            })?;
        let searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::convert(0))
            .bom_sniffing(false)
            .before_context(report.context())
            .after_context(report.context())
            .heap_limit(Some(LONGEST_LINE))
            .build();
        let anywhere =
            |glob: &str| names::matcher(&format!("**/{}", glob.trim_start_matches("./")));
        let file_filter = file_filter
            .filter(|glob| !glob.is_empty())
            .map(anywhere)
            .transpose()?;
        Ok(Self {
            matcher,
            searcher,
            file_filter,
            report,
            sample: vec![0; SAMPLE_BYTES],
        })
    }

    fn file(
        &mut self,
        found: &Found<'_>,
        listing: &mut Listing,
        stop: &CancellationToken,
    ) -> io::Result<()> {
        let (file, size) = open_listed(found.path)?;
        let mut file = Cancellable(file, stop);
        let sample = read_start(&mut file, size, &mut self.sample)?;
        if let Some(kind) = encoding::binary_kind(sample) {
            // Reported only if the call named this very file.
            return if found.path == found.root.real {
                Err(io::Error::other(format!("it is a binary file ({kind})")))
            } else {
                Ok(())
            };
        }
        let encoding = encoding::detect(sample);
        let matcher = &self.matcher;
        let matches = Matches::new(found, matcher, self.report, listing);
        if encoding == UTF_8 && sample.len() < SAMPLE_BYTES {
            let text = sample.strip_prefix("\u{feff}".as_bytes()).unwrap_or(sample);
            return self.searcher.search_slice(matcher, text, matches);
        }
        let text = encoding::as_utf8(sample.chain(file), encoding);
        self.searcher.search_reader(matcher, text, matches)
    }
}

/// Fills `buffer` as far as the file goes. Knowing its `size` saves the read that would find its end.
fn read_start<'a>(file: &mut impl Read, size: u64, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
    let mut length = 0;
    loop {
        let count = file.read(&mut buffer[length..])?;
        length += count;
        if count == 0 || length as u64 == size || length == buffer.len() {
            return Ok(&buffer[..length]);
        }
    }
}

impl Visitor for LineSearch {
    fn tool(&self) -> &'static str {
        Grep::NAME
    }

    fn visits_folders(&self) -> bool {
        false
    }

    fn visit(&mut self, found: Found<'_>, listing: &mut Listing, stop: &CancellationToken) {
        let Found { path, root, .. } = found;
        let is_wanted = self.file_filter.as_ref().is_none_or(|file_filter| {
            file_filter.is_match(path.strip_prefix(&root.folder).unwrap_or(path))
        });
        if let Some(target) = found.target {
            // A file inside the searched folder is found under its own name.
            let is_elsewhere = || !target.starts_with(&root.real) && target.is_file();
            if target.is_dir() || (is_wanted && is_elsewhere()) {
                listing.skip_link(&root.name_of(path));
            }
        } else if is_wanted
            && !stop.is_cancelled()
            && let Err(error) = self.file(&found, listing, stop)
        {
            listing.fail(&root.name_of(path), &error.to_string());
        }
    }
}
