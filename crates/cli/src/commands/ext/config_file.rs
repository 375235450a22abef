//! Edits a `config.toml`, keeping its comments, its encoding, its line ends and links to it.

use std::{
    fs,
    io::{self, Seek, Write},
    path::{Path, PathBuf},
};

use tenon_kit::files::{Readers, write_atomically};
use toml_edit::{Decor, DocumentMut, Item, RawString, Table, TableLike, Value};

use super::locations::exists_or_is_link;
use crate::exit::Failure;

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    Utf8WithBom,
    Utf16(fn(u16) -> [u8; 2]),
}

pub struct ConfigFile {
    pub path: PathBuf,
    document: DocumentMut,
    /// As it would be written if nothing were changed.
    original: String,
    encoding: Encoding,
    has_crlf: bool,
}

/// Reads a hand-written file, refusing one that is too large.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, Failure> {
    tenon_text::read_bytes(path, tenon_text::LARGEST_WRITTEN)
        .map_err(|error| Failure::bad_file(path, error))
}

/// The number of the line that has the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&b| b == b'\n').count()
}

impl ConfigFile {
    /// A missing file is read as an empty one.
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let bytes = exists_or_is_link(path)
            .then(|| read_bytes(path))
            .transpose()?;
        let bytes = bytes.unwrap_or_default();
        let text = tenon_text::decode(&bytes).map_err(|error| Failure::bad_file(path, error))?;
        let has_crlf = 2 * text.matches("\r\n").count() > text.matches('\n').count();
        let text = tenon_text::unix_lines(&text);
        tenon_text::check_toml_depth(&text)
            .map_err(|(line, why)| Failure::bad_line(path, line, why))?;
        let document = text.parse::<DocumentMut>().map_err(|error| {
            let line = line_at(&text, error.span().map_or(0, |span| span.start));
            Failure::bad_line(path, line, error.message())
        })?;
        Ok(Self {
            path: path.to_owned(),
            original: document.to_string(),
            document,
            encoding: match bytes.as_slice() {
                [0xFF, 0xFE, ..] => Encoding::Utf16(u16::to_le_bytes),
                [0xFE, 0xFF, ..] => Encoding::Utf16(u16::to_be_bytes),
                [0xEF, 0xBB, 0xBF, ..] => Encoding::Utf8WithBom,
                _ => Encoding::Utf8,
            },
            has_crlf,
        })
    }

    /// `[ext.NAME]`.
    pub fn table(&self, name: &str) -> Option<&Item> {
        self.document.get("ext")?.get(name)
    }

    #[cfg(feature = "server")]
    pub fn table_mut(&mut self, name: &str) -> Option<&mut Item> {
        let ext = self.document.as_table_mut().get_mut("ext")?;
        ext.as_table_like_mut()?.get_mut(name)
    }

    pub fn flag(&self, name: &str, key: &str) -> Option<bool> {
        self.table(name)?.get(key)?.as_bool()
    }

    /// `[ext.NAME]`, as the agent would get it.
    pub fn values(
        &self,
        name: &str,
    ) -> Result<serde_json::Map<String, serde_json::Value>, Failure> {
        let all = toml::from_str::<serde_json::Value>(&self.original);
        let all = all.map_err(|error| Failure::bad_file(&self.path, error.message()))?;
        Ok(all["ext"][name].as_object().cloned().unwrap_or_default())
    }

    pub fn set_enabled(&mut self, name: &str, enabled: bool) -> Result<(), Failure> {
        self.set(name, "enabled", enabled.into())
    }

    pub fn set(&mut self, name: &str, key: &str, mut value: Value) -> Result<(), Failure> {
        let not_a_table = || Failure::bad_file(&self.path, format!("`ext.{name}` is not a table"));
        let is_all_comment = self.document.is_empty();
        let comments = self.document.trailing().clone();
        let mut ext = Table::new();
        ext.set_implicit(true);
        let ext = self.document.entry("ext").or_insert(ext.into());
        let mut table = Table::new();
        // A comment that is the whole file stays at its top.
        if is_all_comment && !text_of(Some(&comments)).is_empty() {
            table
                .decor_mut()
                .set_prefix(text_of(Some(&comments)).to_owned() + "\n");
        }
        let table = if ext.is_inline_table() {
            table.into_inline_table().into()
        } else {
            Item::Table(table)
        };
        let table = ext
            .as_table_like_mut()
            .ok_or_else(not_a_table)?
            .entry(name)
            .or_insert(table);
        let table = table.as_table_like_mut().ok_or_else(not_a_table)?;
        match table.get_mut(key).and_then(Item::as_value_mut) {
            Some(old) => {
                value.decor_mut().clone_from(old.decor());
                *old = value;
            }
            None => _ = table.insert(key, value.into()),
        }
        if is_all_comment {
            self.document.set_trailing("");
        }
        Ok(())
    }

    /// Removes `enabled`, and the table if that leaves it empty. If that would lose a comment, sets
    /// it to `true` instead.
    pub fn unset_enabled(&mut self, name: &str) -> Result<(), Failure> {
        let table = self.table(name).and_then(Item::as_table_like);
        let Some((key, value)) = table.and_then(|table| table.get_key_value("enabled")) else {
            return Ok(());
        };
        let heading = self.table(name).and_then(Item::as_table).map(Table::decor);
        let has_trailing_comment =
            |decor: Option<&Decor>| text_of(decor.and_then(Decor::suffix)).contains('#');
        if text_of(key.leaf_decor().prefix()).contains('#')
            || has_trailing_comment(value.as_value().map(Value::decor))
            || (has_trailing_comment(heading) && table.is_some_and(|table| table.len() == 1))
        {
            return self.set_enabled(name, true);
        }
        self.retain(name, |key| key != "enabled");
        Ok(())
    }

    /// Keeps these keys of `[ext.NAME]`, and the table only if some are left.
    pub fn retain(&mut self, name: &str, keep: impl Fn(&str) -> bool) {
        let ext = self.document.get_mut("ext");
        let Some(ext) = ext.and_then(Item::as_table_like_mut) else {
            return;
        };
        if let Some(table) = ext.get_mut(name).and_then(Item::as_table_like_mut) {
            let keys: Vec<_> = table.iter().map(|(key, _)| key.to_owned()).collect();
            for key in keys.iter().filter(|key| !keep(key)) {
                table.remove(key);
            }
            if !table.is_empty() {
                return;
            }
        }
        if let Some(Item::Table(removed)) = ext.remove(name) {
            self.keep_comments_above(&removed);
        }
    }

    /// Keeps the comments above a removed table: they may be about the whole file, or be
    /// commented-out lines of the table before.
    fn keep_comments_above(&mut self, removed: &Table) {
        let comments = text_of(removed.decor().prefix());
        if !comments.contains('#') {
            return;
        }
        let comments = comments.trim_end().to_owned() + "\n";
        let mut next = None;
        for_each_table(self.document.as_table_mut(), &mut |table| {
            let later = table.position().filter(|&at| Some(at) > removed.position());
            next = next.into_iter().chain(later).min();
        });
        if next.is_none() {
            let trailing = comments + text_of(Some(self.document.trailing()));
            self.document.set_trailing(trailing);
            return;
        }
        for_each_table(self.document.as_table_mut(), &mut |table| {
            if table.position() == next {
                let prefix = comments.clone() + text_of(table.decor().prefix());
                table.decor_mut().set_prefix(prefix);
            }
        });
    }

    pub fn is_changed(&self) -> bool {
        self.document.to_string() != self.original
    }

    pub fn save(&self) -> Result<(), Failure> {
        if !self.is_changed() {
            return Ok(());
        }
        let mut text = self.document.to_string();
        if self.has_crlf {
            text = text.replace('\n', "\r\n");
        }
        let with_bom = format!("\u{feff}{text}");
        let bytes = match self.encoding {
            Encoding::Utf8 => text.into_bytes(),
            Encoding::Utf8WithBom => with_bom.into_bytes(),
            Encoding::Utf16(bytes_of) => with_bom.encode_utf16().flat_map(bytes_of).collect(),
        };
        replace(&self.path, &bytes).map_err(|error| Failure::file_error(&self.path, error))
    }
}

pub fn text_of(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}

pub fn for_each_table(table: &mut Table, visit: &mut dyn FnMut(&mut Table)) {
    for (_, item) in TableLike::iter_mut(table) {
        let tables: Vec<_> = match item {
            Item::Table(table) => vec![table],
            Item::ArrayOfTables(tables) => tables.iter_mut().collect(),
            _ => Vec::new(),
        };
        for table in tables {
            if !table.is_implicit() && !table.is_dotted() {
                visit(table);
            }
            for_each_table(table, visit);
        }
    }
}

/// Writes in place, and puts the old content back if the disk has no room for the new.
#[cfg(unix)]
fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = fs::read(path)?;
    let mut file = fs::File::options().write(true).open(path)?;
    // Truncated only afterwards, so that the old content's disk space is not given up.
    let mut write = |bytes: &[u8]| {
        file.rewind()?;
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)?;
        file.sync_all()
    };
    write(bytes).inspect_err(|_| _ = write(&old))
}

/// Replaces the file that `path` leads to. That is atomic unless it has hard links, which a rename
/// would break.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let Ok(real) = path.canonicalize() else {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let written = fs::File::create_new(path)?.write_all(bytes);
        return written.inspect_err(|_| _ = fs::remove_file(path));
    };
    let old = fs::metadata(&real)?;
    if old.permissions().readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::nlink(&old) > 1 {
        return overwrite(&real, bytes);
    }
    write_atomically(&real, bytes, Readers::Unchanged)
}
