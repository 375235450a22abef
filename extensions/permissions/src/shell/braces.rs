//! Brace expansion: `a{b,c}` and `{1..3}`.

use super::word::Atom;

const MAX_WORDS: usize = 256;
const MAX_ATOMS: usize = 1024;
const MAX_BRACES: usize = 16;

/// The words that `atoms` become; `None` if they are too many, or the braces are ambiguous.
pub(super) fn expand(atoms: Vec<Atom>) -> Option<Vec<Vec<Atom>>> {
    if !atoms.contains(&Atom::Bare('{')) {
        return Some(vec![atoms]);
    }
    let braces = atoms.iter().filter(|atom| **atom == Atom::Bare('{'));
    if atoms.len() > MAX_ATOMS || braces.count() > MAX_BRACES {
        return None;
    }
    let mut words = Vec::new();
    let mut pending = vec![atoms];
    while let Some(atoms) = pending.pop() {
        match (0..atoms.len()).find_map(|open| Some((open, group(&atoms, open)?))) {
            Some((open, (close, choices))) => {
                for choice in choices.iter().rev() {
                    pending.push([&atoms[..open], choice, &atoms[close + 1..]].concat());
                }
            }
            None if may_still_expand(&atoms) => return None,
            None => words.push(atoms),
        }
        if words.len() + pending.len() > MAX_WORDS {
            return None;
        }
    }
    words.retain(|atoms| !atoms.is_empty());
    Some(words)
}

/// The end and the choices of the group that opens at `open`, if one does.
fn group(atoms: &[Atom], open: usize) -> Option<(usize, Vec<Vec<Atom>>)> {
    if atoms[open] != Atom::Bare('{') {
        return None;
    }
    let mut depth = 0;
    let mut start = open + 1;
    let mut choices = Vec::new();
    for (index, atom) in atoms.iter().enumerate().skip(start) {
        match atom {
            Atom::Bare('{') => depth += 1,
            Atom::Bare('}') if depth > 0 => depth -= 1,
            Atom::Bare(',') if depth == 0 => {
                choices.push(atoms[start..index].to_vec());
                start = index + 1;
            }
            Atom::Bare('}') if choices.is_empty() => {
                return Some((index, sequence(&atoms[start..index])?));
            }
            Atom::Bare('}') => {
                choices.push(atoms[start..index].to_vec());
                return Some((index, choices));
            }
            _ => {}
        }
    }
    None
}

/// The choices of `1..3` or `a..c`. Rarer forms, with steps or padding, count as unknown words.
fn sequence(atoms: &[Atom]) -> Option<Vec<Vec<Atom>>> {
    let bare = |atom: &Atom| match atom {
        Atom::Bare(character) => Some(*character),
        _ => None,
    };
    let text: String = atoms.iter().map(bare).collect::<Option<_>>()?;
    let (from, to) = text.split_once("..")?;
    let number = |text: &str| text.parse::<u8>().ok().filter(|n| n.to_string() == text);
    let letter = |text: &str| text.parse::<char>().ok().filter(char::is_ascii_lowercase);
    let items: Vec<String> = match (number(from), number(to), letter(from), letter(to)) {
        (Some(from), Some(to), ..) if from <= to => (from..=to).map(|n| n.to_string()).collect(),
        (.., Some(from), Some(to)) if from <= to => (from..=to).map(String::from).collect(),
        _ => return Some(vec![vec![Atom::UnknownWords]]),
    };
    let atoms = |item: &String| item.chars().map(Atom::Bare).collect();
    Some(items.iter().map(atoms).collect())
}

/// Bash also expands some unbalanced forms, such as `a{},b}`.
fn may_still_expand(atoms: &[Atom]) -> bool {
    let mut rest = atoms.iter();
    ['{', ',', '}']
        .into_iter()
        .all(|wanted| rest.any(|atom| *atom == Atom::Bare(wanted)))
}
