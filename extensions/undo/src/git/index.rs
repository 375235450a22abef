//! Reading git's index, in versions 2 to 4: see `gitformat-index(5)`.

use std::path::Path;

use sha2::{Digest as _, Sha256};

use crate::state::Digest;

/// Times, device, inode, mode, owner and size, of which only the mode is staged.
const FILE_STATUS: usize = 40;
const MODE: std::ops::Range<usize> = 24..28;
/// Of SHA-1 and of SHA-256. The file does not say which it has.
const HASH_LENGTHS: [usize; 2] = [20, 32];
const HAS_MORE_FLAGS: u16 = 0x4000;
const NAME_LENGTH: u16 = 0x0FFF;
const LARGEST: u64 = 512 << 20;

enum Item<'a> {
    Entry {
        name: &'a [u8],
        mode: &'a [u8],
        object_and_flags: &'a [u8],
    },
    /// An extension without which the entries mean something else.
    Required(&'a [u8]),
}

/// A digest of what the index stages. Even `git status` rewrites the file, and that is no change.
pub(crate) fn digest(index: &[u8]) -> Option<Digest> {
    HASH_LENGTHS.into_iter().find_map(|hash_length| {
        let mut hash = Sha256::new_with_prefix(b"git index\0");
        parse(index, hash_length, &mut |item| match item {
            Item::Entry {
                name,
                mode,
                object_and_flags,
            } => {
                for part in [mode, object_and_flags, name, b"\0"] {
                    hash.update(part);
                }
            }
            Item::Required(extension) => hash.update(extension),
        })?;
        Some(hash.finalize().into())
    })
}

/// The paths that a repository tracks, from the top of its work tree.
#[derive(Default)]
pub(crate) struct Tracked(Vec<Box<[u8]>>);

impl Tracked {
    pub fn read(git_folder: &Path) -> Self {
        let index = tenon_text::read_bytes(&git_folder.join("index"), LARGEST).unwrap_or_default();
        Self::of(&index)
    }

    pub fn of(index: &[u8]) -> Self {
        let names = HASH_LENGTHS.into_iter().find_map(|hash_length| {
            let mut names = Vec::new();
            parse(index, hash_length, &mut |item| {
                if let Item::Entry { name, .. } = item {
                    names.push(name.into());
                }
            })?;
            Some(names)
        });
        Self(names.unwrap_or_default())
    }

    /// Whether it has `path`, or anything below it.
    pub fn reaches(&self, path: &Path) -> bool {
        let path = path.as_os_str().as_encoded_bytes();
        let folder = [path, b"/"].concat();
        let first_from = |start: &[u8]| self.0.get(self.0.partition_point(|name| **name < *start));
        first_from(path).is_some_and(|name| **name == *path)
            || first_from(&folder).is_some_and(|name| name.starts_with(&folder))
    }
}

/// `None` if it is not an index with hashes of this length.
fn parse(index: &[u8], hash_length: usize, visit: &mut dyn FnMut(Item<'_>)) -> Option<()> {
    let without_checksum = index.get(..index.len().checked_sub(hash_length)?)?;
    let mut rest = without_checksum.strip_prefix(b"DIRC")?;
    let version = number(&mut rest).filter(|version| (2..=4).contains(version))?;
    let mut name = Vec::new();
    // In version 4 a few bytes can repeat a long name.
    let mut room = LARGEST;
    for _ in 0..number(&mut rest)? {
        let entry = rest;
        let status = rest.split_off(..FILE_STATUS)?;
        let flags = u16::from_be_bytes(*rest.get(hash_length..)?.first_chunk()?);
        let flags_length = if flags & HAS_MORE_FLAGS == 0 { 2 } else { 4 };
        let object_and_flags = rest.split_off(..hash_length + flags_length)?;
        // Version 4 gives how much of the last name to drop, and pads nothing.
        let kept = match version {
            4 => name.len().checked_sub(varying_number(&mut rest)?)?,
            _ => 0,
        };
        name.truncate(kept);
        let length = rest.iter().position(|byte| *byte == 0)?;
        name.extend_from_slice(rest.split_off(..length)?);
        room = room.checked_sub(name.len() as u64)?;
        let padding = match version {
            4 => 1,
            _ => 8 - (entry.len() - rest.len()) % 8,
        };
        rest.split_off(..padding)?;
        if usize::from(flags & NAME_LENGTH) != name.len().min(NAME_LENGTH.into()) {
            return None;
        }
        visit(Item::Entry {
            name: &name,
            mode: &status[MODE],
            object_and_flags,
        });
    }
    while !rest.is_empty() {
        let is_optional = rest.split_off(..4)?[0].is_ascii_uppercase();
        let length = number(&mut rest)? as usize;
        let extension = rest.split_off(..length)?;
        if !is_optional {
            visit(Item::Required(extension));
        }
    }
    Some(())
}

fn number(rest: &mut &[u8]) -> Option<u32> {
    Some(u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?))
}

/// Seven bits a byte, highest first, where each further byte also adds one to those before it.
fn varying_number(rest: &mut &[u8]) -> Option<usize> {
    let mut value = 0_usize;
    loop {
        let byte = *rest.split_off_first()?;
        value = value.checked_add(usize::from(byte & 0x7F))?;
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of version 4, with a name of 1 MiB in each entry.
    fn repeating(count: u32) -> Vec<u8> {
        let mut index = [*b"DIRC", 4_u32.to_be_bytes(), count.to_be_bytes()].concat();
        for place in 0..count {
            index.extend([0_u8; FILE_STATUS + 20]);
            index.extend(NAME_LENGTH.to_be_bytes());
            index.push(0);
            if place == 0 {
                index.extend(vec![b'a'; 1 << 20]);
            }
            index.push(0);
        }
        index.extend([0_u8; 20]);
        index
    }

    #[test]
    fn an_index_whose_names_come_to_more_than_its_limit_is_not_read() {
        assert!(parse(&repeating(512), 20, &mut |_| {}).is_some());
        assert!(parse(&repeating(513), 20, &mut |_| {}).is_none());
    }
}
