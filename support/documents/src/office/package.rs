//! The ZIP archive that an Office file is: its parts, and the relations between them.

use std::{
    collections::HashMap,
    error::Error,
    io::{Cursor, Read},
};

use flate2::{Crc, read::DeflateDecoder};
use zip::{CompressionMethod, ZipArchive};

use super::xml::{Element, Keep};

/// For all the parts that are read. A part that is read twice counts twice.
const MAX_UNPACKED_BYTES: u64 = 256 << 20;

pub(super) struct Package<'a> {
    archive: ZipArchive<Cursor<&'a [u8]>>,
    /// Each part's index, by [`key`].
    parts: HashMap<String, usize>,
    unpacked: u64,
}

/// What one part refers to.
pub(super) struct Relations(Vec<Relation>);

struct Relation {
    id: String,
    /// The last word of its type.
    kind: String,
    /// A part's name, or an outside address.
    target: String,
}

impl Relations {
    pub const NONE: Self = Self(Vec::new());

    /// The target of the relation that an attribute of `element` names.
    pub fn named_by(&self, element: &Element, attribute: &str) -> Option<&str> {
        let id = element.attribute(attribute)?;
        let relation = self.0.iter().find(|relation| relation.id == id)?;
        Some(&relation.target)
    }

    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = &str> {
        let relations = self.0.iter().filter(move |relation| relation.kind == kind);
        relations.map(|relation| &*relation.target)
    }
}

fn key(name: &str) -> String {
    let name = name.replace('\\', "/").to_lowercase();
    name.trim_start_matches('/').to_owned()
}

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, String> {
        let archive = ZipArchive::new(Cursor::new(bytes)).map_err(|error| {
            format!("it is a ZIP archive that is damaged or cut short ({error})")
        })?;
        let names = archive.file_names_raw();
        let keys = names.map(|name| key(&String::from_utf8_lossy(name)));
        Ok(Self {
            parts: keys.zip(0..).collect(),
            archive,
            unpacked: 0,
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.parts.contains_key(&key(name))
    }

    pub fn part(&mut self, name: &str) -> Result<Element, String> {
        self.filtered_part(name, &mut |_| true)
    }

    /// The first part of this kind; an empty element if there is none.
    pub fn related(&mut self, relations: &Relations, kind: &str) -> Result<Element, String> {
        let name = relations.of_kind(kind).find(|name| self.has(name));
        name.map_or_else(|| Ok(Element::default()), |name| self.part(name))
    }

    pub fn filtered_part(&mut self, name: &str, keep: Keep<'_>) -> Result<Element, String> {
        let damaged = |error| {
            let name = tenon_text::one_line(name, 100);
            format!("it is damaged: in its part {name}, {error}")
        };
        let bytes = self
            .unpack(name)
            .map_err(damaged)?
            .ok_or_else(|| format!("it unpacks to more than {} MB", MAX_UNPACKED_BYTES >> 20))?;
        let xml = tenon_text::decode_as(&bytes, tenon_text::encoding_rs::UTF_8).text;
        Element::parse(&xml, keep).map_err(damaged)
    }

    /// `None` past the limit. What comes out is counted, since the sizes in an archive may lie.
    fn unpack(&mut self, name: &str) -> Result<Option<Vec<u8>>, Box<dyn Error>> {
        let index = self.parts.get(&key(name)).ok_or("nothing is stored")?;
        let packed = self.archive.by_index_raw(*index)?;
        let checksum = packed.crc32();
        let reader: Box<dyn Read> = match packed.compression() {
            _ if packed.encrypted() => return Err("a password is needed".into()),
            CompressionMethod::STORE => Box::new(packed),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(packed)),
            _ => return Err("the compression is not one that Office uses".into()),
        };
        let mut bytes = Vec::new();
        let room = MAX_UNPACKED_BYTES.saturating_sub(self.unpacked);
        self.unpacked += reader.take(room + 1).read_to_end(&mut bytes)? as u64;
        if self.unpacked > MAX_UNPACKED_BYTES {
            return Ok(None);
        }
        let mut actual = Crc::new();
        actual.update(&bytes);
        if actual.sum() != checksum {
            return Err("the checksum is wrong".into());
        }
        Ok(Some(bytes))
    }

    /// Those of the part `name`, or with an empty name those of the package.
    pub fn relations(&mut self, name: &str) -> Result<Relations, String> {
        let (folder, file) = name.rsplit_once('/').unwrap_or(("", name));
        let list = format!("{folder}/_rels/{file}.rels");
        if !self.has(&list) {
            return Ok(Relations::NONE);
        }
        let relation = |element: &Element| {
            let target = element.attribute("Target")?;
            let is_outside = element.attribute("TargetMode") == Some("External");
            Some(Relation {
                id: element.attribute("Id")?.to_owned(),
                kind: element.attribute("Type")?.rsplit('/').next()?.to_owned(),
                target: if is_outside {
                    target.to_owned()
                } else {
                    resolve(folder, target)
                },
            })
        };
        let list = self.part(&list)?;
        Ok(Relations(
            list.children.iter().filter_map(relation).collect(),
        ))
    }
}

fn resolve(folder: &str, target: &str) -> String {
    let start = if target.starts_with('/') { "" } else { folder };
    let mut path = Vec::new();
    for step in start.split('/').chain(target.split('/')) {
        match step {
            "" | "." => {}
            ".." => _ = path.pop(),
            name => path.push(name),
        }
    }
    path.join("/")
}
