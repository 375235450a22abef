//! Word, Excel and PowerPoint files. Each is a ZIP archive of XML parts.

mod drawing;
mod emphasis;
mod excel;
mod lists;
mod numbers;
mod package;
mod powerpoint;
mod word;
mod xml;

use package::Package;

use crate::Document;

const ZIP: &[u8] = b"PK\x03\x04";
/// The container of the formats before 2007, and of any file that has a password.
const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";
const SAVE_AS: &str = "save it as .docx, .xlsx, .pptx or PDF";

pub(crate) fn is_container(start: &[u8]) -> bool {
    start.starts_with(ZIP) || start.starts_with(COMPOUND_FILE)
}

pub(crate) fn read(bytes: &[u8]) -> Result<Document, String> {
    if bytes.starts_with(COMPOUND_FILE) {
        return Err(why_not_read(bytes));
    }
    let mut package = Package::open(bytes)?;
    let relations = package.relations("")?;
    let Some(main) = relations.of_kind("officeDocument").next() else {
        return Err(if package.has("content.xml") {
            format!("it is an OpenDocument file; {SAVE_AS}")
        } else {
            "it is a binary file: a ZIP archive, but not a Word, Excel or PowerPoint file".into()
        });
    };
    if main.ends_with(".bin") {
        return Err("it is a binary workbook (.xlsb); save it as .xlsx".into());
    }
    let root = package.part(main)?;
    let related = package.relations(main)?;
    let parts = match &*root.name {
        "document" => vec![word::read(&mut package, &root, &related)?],
        "workbook" => excel::read(&mut package, &root, &related)?,
        "presentation" => powerpoint::read(&mut package, &root, &related)?,
        _ => {
            return Err(format!(
                "it is not a Word, Excel or PowerPoint file; {SAVE_AS}"
            ));
        }
    };
    // The title among its properties is left out: it is mostly that of a template.
    Ok(parts.into())
}

fn why_not_read(compound_file: &[u8]) -> String {
    let name = "EncryptedPackage".encode_utf16();
    let name: Vec<u8> = name.flat_map(u16::to_le_bytes).collect();
    if compound_file.windows(name.len()).any(|bytes| bytes == name) {
        "it is encrypted; save a copy without its password".into()
    } else {
        format!(
            "it is a binary file in an old Office format, such as .doc, .xls or .ppt; {SAVE_AS}"
        )
    }
}
