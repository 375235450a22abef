//! One model's vectors, in a file that is only appended to or replaced whole.
//!
//! The header is `tenonv1\n`, a random `u64` that tells one file from its replacement, and the
//! number of dimensions as a `u32`. A record is the hash of what was embedded (`u64`), a scale
//! (`f32`), and an `i8` for each dimension. All are little-endian.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use tenon_kit::files::{Draft, Readers, is_draft};

const PREFIX: &str = "vectors-";
const MAGIC: &[u8; 8] = b"tenonv1\n";
const HEADER: usize = 20;
const RECORD_HEAD: usize = 12;
/// With this and `QUERY_RANGE`, a dot product fits an `i32`.
pub(crate) const MAX_DIMENSIONS: usize = 16_384;
const QUERY_RANGE: f32 = 1023.0;

pub(crate) struct Vectors {
    path: PathBuf,
    header: [u8; HEADER],
    dimensions: usize,
    records: Vec<u8>,
    /// Where each record starts.
    starts: HashMap<u64, usize>,
}

pub(crate) struct Query {
    values: Vec<i16>,
    scale: f32,
}

impl Query {
    pub fn new(vector: &[f32]) -> Self {
        let (values, scale) = quantised(vector, QUERY_RANGE);
        Self { values, scale }
    }
}

/// The vector as integers within `range`, and the factor that scales those to unit length.
fn quantised(vector: &[f32], range: f32) -> (Vec<i16>, f32) {
    let largest = vector.iter().fold(f32::MIN_POSITIVE, |a, b| b.abs().max(a));
    let round = |value: &f32| (value / largest * range).round() as i16;
    let values: Vec<_> = vector.iter().map(round).collect();
    let square: f32 = values.iter().map(|&value| f32::from(value).powi(2)).sum();
    (values, 1.0 / square.sqrt().max(1.0))
}

impl Vectors {
    pub fn new(folder: &Path, model: &str) -> Self {
        let name = format!("{PREFIX}{:016x}", crate::hash(model.as_bytes()));
        Self {
            path: folder.join(name),
            header: [0; HEADER],
            dimensions: 0,
            records: Vec::new(),
            starts: HashMap::new(),
        }
    }

    /// 0 while there are none.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    pub fn has(&self, text_hash: u64) -> bool {
        self.starts.contains_key(&text_hash)
    }

    /// The cosine between `query` and the vector of `text_hash`.
    pub fn similarity(&self, text_hash: u64, query: &Query) -> Option<f32> {
        let record = self.record(*self.starts.get(&text_hash)?);
        let (_, scale) = head(record)?;
        let pairs = record[RECORD_HEAD..].iter().zip(&query.values);
        let dot: i32 = pairs
            .map(|(&a, &b)| i32::from(a as i8) * i32::from(b))
            .sum();
        Some(dot as f32 * scale * query.scale)
    }

    fn record(&self, start: usize) -> &[u8] {
        &self.records[start..start + RECORD_HEAD + self.dimensions]
    }

    /// Reads what any process has added. A record that was cut short counts as missing.
    pub fn refresh(&mut self) -> io::Result<()> {
        let mut header = [0; HEADER];
        let opened = File::open(&self.path).and_then(|mut f| f.read_exact(&mut header).map(|()| f));
        let [.., a, b, c, d] = header;
        let dimensions = u32::from_le_bytes([a, b, c, d]) as usize;
        if header != self.header {
            self.header = header;
            self.dimensions = 0;
            self.records = Vec::new();
            self.starts = HashMap::new();
        }
        let mut file = match opened {
            Ok(file) if header.starts_with(MAGIC) && dimensions <= MAX_DIMENSIONS => file,
            Err(e)
                if !matches!(
                    e.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof
                ) =>
            {
                return Err(e);
            }
            _ => return Ok(()),
        };
        self.dimensions = dimensions;
        let known = self.records.len();
        let size = RECORD_HEAD + dimensions;
        file.seek(SeekFrom::Start((HEADER + known) as u64))?;
        let read = file.read_to_end(&mut self.records);
        self.records.truncate(self.records.len() / size * size);
        self.starts.reserve((self.records.len() - known) / size);
        for start in (known..self.records.len()).step_by(size) {
            if let Some((text_hash, _)) = head(self.record(start)) {
                self.starts.insert(text_hash, start);
            }
        }
        read.map(drop)
    }

    /// Call it only while holding the vectors' lock. Vectors of another size replace all others.
    pub fn add(&mut self, hashes: &[u64], vectors: &[Vec<f32>]) -> io::Result<()> {
        let mut records = Vec::new();
        for (text_hash, vector) in hashes.iter().zip(vectors) {
            let (values, scale) = quantised(vector, 127.0);
            records.extend(text_hash.to_le_bytes());
            records.extend(scale.to_le_bytes());
            records.extend(values.into_iter().map(|value| value as u8));
        }
        self.refresh()?;
        let dimensions = vectors.first().map_or(self.dimensions, Vec::len);
        if dimensions != self.dimensions {
            return self.replace(dimensions, &records);
        }
        // From the end of the last whole record, over what a killed writer left.
        let mut file = File::options().write(true).open(&self.path)?;
        file.seek(SeekFrom::Start((HEADER + self.records.len()) as u64))?;
        file.write_all(&records)?;
        self.refresh()
    }

    /// Drops the vectors that are not `wanted`, once they are most of the file.
    pub fn compact(&mut self, wanted: &HashSet<u64>) -> io::Result<()> {
        if self.starts.len() <= 2 * wanted.len() {
            return Ok(());
        }
        let starts = wanted
            .iter()
            .filter_map(|text_hash| self.starts.get(text_hash));
        let records: Vec<_> = starts.flat_map(|&at| self.record(at)).copied().collect();
        self.replace(self.dimensions, &records)
    }

    /// Removes the vectors of every model.
    pub fn clear(&mut self) -> io::Result<()> {
        self.remove_files(|_| true)?;
        self.refresh()
    }

    fn remove_files(&self, should_remove: impl Fn(&Path) -> bool) -> io::Result<()> {
        for entry in fs::read_dir(self.path.with_file_name(""))? {
            let entry = entry?;
            let name = entry.file_name();
            // A draft is what a killed writer left.
            let is_ours = name.to_string_lossy().starts_with(PREFIX) || is_draft(&name);
            if is_ours && should_remove(&entry.path()) {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }

    fn replace(&mut self, dimensions: usize, records: &[u8]) -> io::Result<()> {
        let mut draft = Draft::new(&self.path, Readers::Unchanged)?;
        let file = draft.file();
        let id = fastrand::u64(..);
        let dimensions = dimensions as u32;
        file.write_all(&[&MAGIC[..], &id.to_le_bytes(), &dimensions.to_le_bytes()].concat())?;
        file.write_all(records)?;
        draft.commit()?;
        self.remove_files(|path| path != self.path)?;
        self.refresh()
    }
}

/// `None` for the zeros that a power cut can leave.
fn head(record: &[u8]) -> Option<(u64, f32)> {
    let (text_hash, rest) = record.split_first_chunk()?;
    let scale = f32::from_le_bytes(*rest.first_chunk()?);
    (scale > 0.0 && scale <= 1.0).then_some((u64::from_le_bytes(*text_hash), scale))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_cut_at_any_byte_keeps_its_whole_records_and_takes_new_ones() {
        let folder = tempfile::tempdir().unwrap();
        let mut vectors = Vectors::new(folder.path(), "m");
        vectors
            .add(&[1, 2], &[vec![3.0, 4.0], vec![0.0, -2.0]])
            .unwrap();
        let whole = fs::read(&vectors.path).unwrap();
        for length in 0..=whole.len() {
            fs::write(&vectors.path, &whole[..length]).unwrap();
            let mut again = Vectors::new(folder.path(), "m");
            again.add(&[3], &[vec![1.0, 0.0]]).unwrap();
            let query = Query::new(&[10.0, 0.0]);
            let found =
                [1, 2, 3].map(|at| again.similarity(at, &query).map(|s| (s * 100.0).round()));
            let kept = |records: usize| length >= HEADER + records * 14;
            assert_eq!(
                found,
                [kept(1).then_some(60.0), kept(2).then_some(0.0), Some(100.0)]
            );
        }
    }

    #[test]
    fn a_reader_follows_another_writers_compaction() {
        let folder = tempfile::tempdir().unwrap();
        let [mut writer, mut reader] = [(); 2].map(|()| Vectors::new(folder.path(), "m"));
        writer
            .add(&[1, 2, 3], &[vec![1.0], vec![1.0], vec![1.0]])
            .unwrap();
        reader.refresh().unwrap();
        writer.compact(&[2].into()).unwrap();
        writer.add(&[4], &[vec![1.0]]).unwrap();
        reader.refresh().unwrap();
        assert_eq!(
            [1, 2, 3, 4].map(|at| reader.has(at)),
            [false, true, false, true]
        );
    }
}
