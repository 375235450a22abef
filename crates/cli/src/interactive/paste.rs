//! Tells a paste from typing where the terminal does not mark it, and a dropped image from text.

use std::{io::Read, path::Path};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use tenon_agent::Image;

use super::{mentions, ui::Input};

/// Longer texts are no list of dropped files.
const MAX_DROP_BYTES: usize = 16 << 10;

/// What `keys` stand for, which arrived together. No one types a line and the start of the next at
/// once, so that is a paste. A single line and its Enter stay keys: that is how programs type.
pub fn inputs_of(keys: Vec<KeyEvent>) -> Vec<Input> {
    let ends_in_enter = keys.last().is_some_and(|key| key.code == KeyCode::Enter);
    let (body, end) = keys.split_at(keys.len() - usize::from(ends_in_enter));
    let text = body.iter().map(pasted_char).collect::<Option<String>>();
    match text {
        Some(text) if text.trim_start().contains('\r') => {
            vec![Input::Paste(text + &"\r".repeat(end.len()))]
        }
        Some(text) if dropped_images(&text).is_some() => {
            let end = end.iter().copied().map(Input::Key);
            [Input::Paste(text)].into_iter().chain(end).collect()
        }
        _ => keys.into_iter().map(Input::Key).collect(),
    }
}

/// The character that the terminal sent for `key`, if a text can hold it.
fn pasted_char(key: &KeyEvent) -> Option<char> {
    match (key.code, key.modifiers) {
        (KeyCode::Char(c), KeyModifiers::NONE | KeyModifiers::SHIFT) => Some(c),
        (KeyCode::Enter, KeyModifiers::NONE) => Some('\r'),
        (KeyCode::Tab, KeyModifiers::NONE) => Some('\t'),
        (KeyCode::Char('j'), KeyModifiers::CONTROL) => Some('\n'),
        _ => None,
    }
}

/// The mentions that attach the images in `text`, if it is nothing but their paths. Terminals write
/// those as they are, quoted for a shell, or as `file:` URLs.
pub fn dropped_images(text: &str) -> Option<String> {
    let text = text.trim();
    if text.is_empty() || text.len() > MAX_DROP_BYTES {
        return None;
    }
    let paths = match image_path(text) {
        Some(path) => vec![path],
        None => {
            let words = shlex::split(&text.replace('\r', "\n"))?;
            words
                .iter()
                .map(|word| image_path(word))
                .collect::<Option<_>>()?
        }
    };
    let mentions: Vec<_> = paths.iter().map(|path| mentions::format(path)).collect();
    (!mentions.is_empty()).then(|| mentions.join(" "))
}

fn image_path(word: &str) -> Option<String> {
    let mut path = word.to_owned();
    if word.starts_with("file://") {
        let file = url::Url::parse(word).ok()?.to_file_path().ok()?;
        path = file.to_str()?.to_owned();
    }
    let place = mentions::place_of(&path, Path::new(""));
    if !place.is_absolute() || !place.is_file() {
        return None;
    }
    let mut start = Vec::new();
    std::fs::File::open(place)
        .ok()?
        .take(32)
        .read_to_end(&mut start)
        .ok()?;
    Image::media_type_of(&start).map(|_| path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pastes_and_keys(burst: &str) -> (Vec<String>, usize) {
        let key = |c| match c {
            '\r' => KeyCode::Enter.into(),
            '\t' => KeyCode::Tab.into(),
            c => KeyCode::Char(c).into(),
        };
        let inputs = inputs_of(burst.chars().map(key).collect());
        let count = inputs.len();
        let pastes = inputs.into_iter().filter_map(|input| match input {
            Input::Paste(text) => Some(text),
            _ => None,
        });
        let pastes: Vec<_> = pastes.collect();
        let keys = count - pastes.len();
        (pastes, keys)
    }

    #[test]
    fn keys_that_come_together_are_a_paste_only_if_they_span_lines() {
        assert_eq!(pastes_and_keys("你好\r"), (vec![], 3));
        assert_eq!(pastes_and_keys("/he\t\r"), (vec![], 5));
        assert_eq!(pastes_and_keys("\r\r"), (vec![], 2));
        assert_eq!(pastes_and_keys("a \\\r\tb"), (vec!["a \\\r\tb".into()], 0));
        assert_eq!(pastes_and_keys("a\r/new\r"), (vec!["a\r/new\r".into()], 0));
    }

    #[test]
    fn a_dropped_image_is_known_however_its_path_is_written() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path().display();
        let path = format!("{folder}/图 9\u{202f}AM.png");
        std::fs::write(&path, b"\x89PNG").unwrap();
        std::fs::write(format!("{folder}/text.png"), "text").unwrap();
        let mention = format!("@\"{path}\"");
        let url = url::Url::from_file_path(&path).unwrap();
        for dropped in [
            path.clone(),
            format!("'{path}' "),
            path.replace(' ', "\\ "),
            url.into(),
        ] {
            assert_eq!(
                dropped_images(&dropped).as_ref(),
                Some(&mention),
                "{dropped}"
            );
        }
        let two = dropped_images(&format!("'{path}' '{path}'"));
        assert_eq!(two, Some(format!("{mention} {mention}")));
        for text in [
            format!("see '{path}'"),
            format!("{folder}/text.png"),
            "# a".into(),
        ] {
            assert_eq!(dropped_images(&text), None, "{text}");
        }
    }
}
