//! What stands in a secret's place: `[REDACTED:KIND:TAG]`.

const OPENING: &str = "[REDACTED:";
const TAG_LENGTH: usize = 6;
const MAX_KIND_LENGTH: usize = 24;

/// Tells a session's own placeholders from the same words in a file. It derives from the session's
/// id alone, so it holds across a resume and says nothing about the secret.
#[derive(Clone, Copy, PartialEq)]
pub struct Tag([u8; TAG_LENGTH]);

impl Tag {
    /// FNV-1a, since the standard library's hash may change between releases.
    pub fn of(session: &str) -> Self {
        let mix = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        let mut hash = session.bytes().fold(0x811c_9dc5, mix);
        // Consonants spell no word, and no pattern for numbers or hex takes them.
        const LETTERS: &[u8; 16] = b"ghjklmnpqrstvwxz";
        Self(std::array::from_fn(|_| {
            hash = hash.rotate_right(5);
            LETTERS[(hash % 16) as usize]
        }))
    }

    pub(super) fn write_placeholder(self, kind: &str, to: &mut String) {
        to.extend([OPENING, kind, ":"]);
        to.extend(self.0.map(char::from));
        to.push(']');
    }
}

/// The placeholders in `text`, of whatever session.
pub fn find(text: &str) -> impl Iterator<Item = (&str, Tag)> {
    text.match_indices(OPENING).filter_map(|(start, _)| {
        let rest = &text.as_bytes()[start + OPENING.len()..];
        let is_kind = |byte: &&u8| byte.is_ascii_lowercase() || **byte == b'-';
        let kind = rest
            .iter()
            .take(MAX_KIND_LENGTH)
            .take_while(is_kind)
            .count();
        let (tag, rest) = rest[kind..].strip_prefix(b":")?.split_first_chunk()?;
        let rest = rest.strip_prefix(b"]")?;
        let is_tag = tag.iter().all(u8::is_ascii_lowercase);
        is_tag.then(|| (&text[start..text.len() - rest.len()], Tag(*tag)))
    })
}
