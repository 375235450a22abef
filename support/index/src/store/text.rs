//! The passages and their terms, in tantivy.
//!
//! Each passage carries its file's stamp, so one atomic commit holds both the text and the record of
//! what has been read. A file with no passages leaves one empty document.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use tantivy::{
    DocAddress, IndexWriter, ReloadPolicy, Result, Searcher, TantivyDocument, TantivyError, Term,
    collector::{FilterCollector, TopDocs},
    directory::MmapDirectory,
    doc,
    query::BooleanQuery,
    schema::{
        FAST, Field, INDEXED, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions,
        Value,
    },
};

use crate::{File, Passage, hash, hash_path, terms};

/// The number goes up when terms or the schema change, so that files are read again.
const FOLDER: &str = "text-1";
const WRITER_MEMORY: usize = 48 << 20;

// In the order of `schema`.
const FILE: Field = Field::from_field_id(0);
const STAMP: Field = Field::from_field_id(1);
const TEXT_HASH: Field = Field::from_field_id(2);
const TERMS: Field = Field::from_field_id(3);
const STORED_JSON: Field = Field::from_field_id(4);

fn schema() -> Schema {
    let terms = TextFieldIndexing::default().set_tokenizer("whitespace");
    let terms = terms.set_index_option(IndexRecordOption::WithFreqs);
    let mut schema = Schema::builder();
    schema.add_u64_field("file", INDEXED | FAST);
    schema.add_u64_field("stamp", FAST);
    schema.add_u64_field("meaning", FAST);
    schema.add_text_field("terms", TextOptions::default().set_indexing_options(terms));
    schema.add_text_field("stored", STORED);
    schema.build()
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Stored {
    pub path: PathBuf,
    pub passage: Option<Passage>,
    pub problem: Option<String>,
}

/// The terms by which a passage is found: its own, and those of its file's name.
pub(crate) fn terms_of(path: &Path, passage: &Passage) -> impl Iterator<Item = String> + use<> {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    terms::of_text(&format!("{name}\n{}", passage.embedded_text()))
}

pub(crate) struct Row {
    pub address: DocAddress,
    pub file: u64,
    pub stamp: u64,
    /// The hash of what is embedded; 0 for a file with no passages.
    pub text_hash: u64,
}

/// The index as of one commit.
pub(crate) struct Snapshot {
    searcher: Searcher,
    /// Tantivy's `meta.json` just before opening, which changes with each commit.
    version: Vec<u8>,
    /// Sorted by address.
    pub rows: Vec<Row>,
}

impl Snapshot {
    /// `known` again if nothing was committed since; `None` if there is no index yet.
    pub fn open(folder: &Path, known: Option<Arc<Self>>) -> Result<Option<Arc<Self>>> {
        let version = match fs::read(folder.join(FOLDER).join("meta.json")) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            read => read?,
        };
        if let Some(known) = known.filter(|known| known.version == version) {
            return Ok(Some(known));
        }
        let index = tantivy::Index::open_in_dir(folder.join(FOLDER))?;
        let reader = index.reader_builder().reload_policy(ReloadPolicy::Manual);
        let searcher = reader.try_into()?.searcher();
        let mut rows = Vec::with_capacity(searcher.num_docs() as usize);
        for (segment, number) in searcher.segment_readers().iter().zip(0..) {
            let column = |name| Ok::<_, TantivyError>(segment.fast_fields().u64(name)?.values);
            let file = column("file")?;
            let stamp = column("stamp")?;
            let text_hash = column("meaning")?;
            rows.extend(segment.doc_ids_alive().map(|id| Row {
                address: DocAddress::new(number, id),
                file: file.get_val(id),
                stamp: stamp.get_val(id),
                text_hash: text_hash.get_val(id),
            }));
        }
        Ok(Some(Arc::new(Self {
            searcher,
            version,
            rows,
        })))
    }

    pub fn stored(&self, row: &Row) -> Result<Stored> {
        let document: TantivyDocument = self.searcher.doc(row.address)?;
        let json = document
            .get_first(STORED_JSON)
            .and_then(|value| value.as_str());
        Ok(serde_json::from_str(json.unwrap_or_default())?)
    }

    /// How many passages have `term`.
    pub fn frequency(&self, term: &str) -> Result<u64> {
        self.searcher.doc_freq(&Term::from_field_text(TERMS, term))
    }

    /// The best rows by BM25, with their scores.
    pub fn best<'a>(
        &self,
        terms: impl Iterator<Item = &'a String>,
        files: Option<Arc<HashSet<u64>>>,
        limit: usize,
    ) -> Result<Vec<(usize, f32)>> {
        let terms: std::collections::BTreeSet<_> = terms.collect();
        let terms = terms.iter().map(|term| Term::from_field_text(TERMS, term));
        let query = BooleanQuery::new_multiterms_query(terms.collect());
        let top = TopDocs::with_limit(limit).order_by_score();
        let found = match files {
            None => self.searcher.search(&query, &top)?,
            Some(files) => {
                let is_among = move |file: u64| files.contains(&file);
                self.searcher
                    .search(&query, &FilterCollector::new("file".into(), is_among, top))?
            }
        };
        let row = |address| self.rows.binary_search_by_key(&address, |row| row.address);
        let found = found.into_iter();
        Ok(found
            .filter_map(|(score, address)| Some((row(address).ok()?, score)))
            .collect())
    }
}

/// Use it only while holding the text lock.
pub(crate) struct Writer(IndexWriter);

impl Writer {
    pub fn open(folder: &Path) -> Result<Self> {
        let folder = folder.join(FOLDER);
        fs::create_dir_all(&folder)?;
        let index = tantivy::Index::open_or_create(MmapDirectory::open(folder)?, schema())?;
        let writer = index.writer_with_num_threads(1, WRITER_MEMORY)?;
        // A killed writer leaves files whose names would clash with the next commit's.
        writer.garbage_collect_files().wait()?;
        Ok(Self(writer))
    }

    pub fn clear(folder: &Path) -> std::io::Result<()> {
        // Renamed first, so that a kill leaves the whole index or none.
        let text = folder.join(FOLDER);
        let trash = folder.join("removed");
        let _ = fs::remove_dir_all(&trash);
        if text.exists() {
            fs::rename(text, &trash)?;
            fs::remove_dir_all(trash)?;
        }
        Ok(())
    }

    pub fn remove(&mut self, file: u64) {
        self.0.delete_term(Term::from_field_u64(FILE, file));
    }

    pub fn add(
        &mut self,
        file: &File,
        passages: Vec<Passage>,
        problem: Option<String>,
    ) -> Result<()> {
        let placeholder = passages.is_empty().then_some(None);
        for passage in passages.into_iter().map(Some).chain(placeholder) {
            let terms = passage.iter().flat_map(|p| terms_of(&file.path, p));
            let terms = terms.collect::<Vec<_>>().join(" ");
            let text_hash = passage
                .as_ref()
                .map_or(0, |p| hash(p.embedded_text().as_bytes()));
            let stored = Stored {
                path: file.path.to_string_lossy().into_owned().into(),
                passage,
                problem: problem.clone(),
            };
            self.0.add_document(doc!(
                FILE => hash_path(&file.path),
                STAMP => file.stamp,
                TEXT_HASH => text_hash,
                TERMS => terms,
                STORED_JSON => serde_json::to_string(&stored)?,
            ))?;
        }
        Ok(())
    }

    pub fn commit(&mut self) -> Result<()> {
        self.0.commit().map(drop)
    }

    pub fn finish(mut self) -> Result<()> {
        self.commit()?;
        self.0.wait_merging_threads()
    }
}
