//! Makes Office files for the tests.

use std::io::Write;

use flate2::{Compression, Crc, write::DeflateEncoder};

/// A ZIP archive, deflated as Office does it.
pub fn zip(parts: &[(String, String)]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut directory = Vec::new();
    for (name, content) in parts {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(content.as_bytes()).unwrap();
        let packed = encoder.finish().unwrap();
        let mut checksum = Crc::new();
        checksum.update(content.as_bytes());
        let mut header = vec![20, 0, 0, 0, 8, 0, 0, 0, 0x21, 0];
        header.extend(checksum.sum().to_le_bytes());
        for size in [packed.len(), content.len(), name.len()] {
            header.extend((size as u32).to_le_bytes());
        }
        let offset = (file.len() as u32).to_le_bytes();
        let name = name.as_bytes();
        directory.extend([b"PK\x01\x02\x14\0", &header[..], &[0; 10], &offset, name].concat());
        file.extend([b"PK\x03\x04", &header[..], name, &packed].concat());
    }
    let count = (parts.len() as u16).to_le_bytes();
    let size = (directory.len() as u32).to_le_bytes();
    let start = (file.len() as u32).to_le_bytes();
    [
        &file[..],
        &directory,
        b"PK\x05\x06\0\0\0\0",
        &count,
        &count,
        &size,
        &start,
        &[0; 2],
    ]
    .concat()
}

/// Each part is its name, the name of the part that refers to it, its kind and its XML. The id of
/// its relation is its name.
pub fn office(main: &str, parts: &[(&str, &str, &str, &str)]) -> Vec<u8> {
    let mut parts = parts.to_vec();
    parts.push(("main", "", "officeDocument", main));
    let mut files = Vec::new();
    for (name, _, _, xml) in &parts {
        files.push((format!("in/{name}.xml"), (*xml).to_owned()));
    }
    for owner in parts.iter().map(|part| part.0).chain([""]) {
        let relation = |(name, _, kind, _): &(&str, &str, &str, &str)| {
            let folder = if owner.is_empty() { "/in" } else { "../in" };
            format!(r#"<Relationship Id="{name}" Type="x/{kind}" Target="{folder}/{name}.xml"/>"#)
        };
        let list: String = parts
            .iter()
            .filter(|it| it.1 == owner)
            .map(relation)
            .collect();
        let name = match owner {
            "" => "_rels/.rels".into(),
            _ => format!("in/_rels/{owner}.xml.rels"),
        };
        files.push((name, format!("<Relationships>{list}</Relationships>")));
    }
    zip(&files)
}
