//! Splits a program's arguments into options and operands, as `getopt` would.

use super::Word;

/// A program's options, separated by spaces. A suffix says that an option takes a value: `=` any,
/// `<` a file that is read, `>` a file that is written, `?` one that must be attached.
/// `-abc` is short for `-a -b -c`, and `...` says that options not listed are harmless too.
#[derive(Clone, Copy)]
pub(super) struct Spec(pub &'static str);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Value {
    None,
    Attached,
    Text,
    Read,
    Write,
}

pub(super) struct GivenOption {
    pub name: String,
    pub kind: Value,
    pub value: Option<Word>,
}

#[derive(Default)]
pub(super) struct Options {
    pub given: Vec<GivenOption>,
    pub operands: Vec<Word>,
    /// The first argument that is, or may turn into, an option that the spec does not list.
    pub unlisted: Option<String>,
}

impl Options {
    /// Whether any of these space-separated options is given.
    pub fn has(&self, names: &str) -> bool {
        self.named(names).next().is_some()
    }

    pub fn value(&self, names: &str) -> Option<&Word> {
        self.values(names).last()
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &Word> {
        self.named(names).filter_map(|given| given.value.as_ref())
    }

    fn named(&self, names: &str) -> impl Iterator<Item = &GivenOption> {
        let is_named = |given: &&GivenOption| names.split(' ').any(|name| name == given.name);
        self.given.iter().filter(is_named)
    }
}

impl Spec {
    fn kind(self, name: &str) -> Option<Value> {
        self.0.split_ascii_whitespace().find_map(|entry| {
            let names = entry.trim_end_matches(['=', '<', '>', '?']);
            let short = |text: &str| text.starts_with('-') && !text.starts_with("--");
            let found = names == name || short(names) && short(name) && names.contains(&name[1..]);
            found.then_some(match &entry[names.len()..] {
                "=" => Value::Text,
                "<" => Value::Read,
                ">" => Value::Write,
                "?" => Value::Attached,
                _ => Value::None,
            })
        })
    }

    /// Options may stand anywhere before `--`.
    pub fn parse(self, args: &[Word]) -> Options {
        self.read(args, false)
    }

    /// Options end at the first operand, as for a program that starts another.
    pub fn parse_leading(self, args: &[Word]) -> Options {
        self.read(args, true)
    }

    fn read(self, args: &[Word], leading: bool) -> Options {
        let open = self.0.ends_with("...");
        let mut options = Options::default();
        let mut args = args.iter();
        while let Some(word) = args.next() {
            if word.text == "--" {
                break;
            }
            if !word.text.starts_with('-') || word.text == "-" {
                options.operands.push(word.clone());
                if leading {
                    break;
                }
                if !open && !word.is_known() && word.wildcard_pattern().starts_with('*') {
                    options.unlisted.get_or_insert_with(|| word.shown());
                }
                continue;
            }
            for (name, attached) in self.split(word) {
                let kind = self.kind(&name);
                let value = match kind {
                    Some(Value::Text | Value::Read | Value::Write) => {
                        attached.or_else(|| args.next().cloned())
                    }
                    _ => attached,
                };
                let may_split = value
                    .as_ref()
                    .filter(|value| value.splits || value.is_glob());
                if let Some(odd) = may_split.or((kind.is_none() && !open).then_some(word)) {
                    options.unlisted.get_or_insert_with(|| odd.shown());
                }
                let kind = kind.unwrap_or(Value::None);
                options.given.push(GivenOption { name, kind, value });
            }
        }
        options.operands.extend(args.cloned());
        options
    }

    /// The options in one word, each with the value that is attached to it.
    fn split(self, word: &Word) -> Vec<(String, Option<Word>)> {
        if word.text.starts_with("--") {
            return vec![match word.text.split_once('=') {
                Some((name, _)) => (name.to_owned(), Some(word.tail(name.len() + 1))),
                None => (word.text.clone(), None),
            }];
        }
        let mut options = Vec::new();
        for (index, letter) in word.text.char_indices().skip(1) {
            let name = format!("-{letter}");
            let end = index + letter.len_utf8();
            if self.kind(&name).is_some_and(|kind| kind != Value::None) {
                options.push((name, (end < word.text.len()).then(|| word.tail(end))));
                break;
            }
            options.push((name, None));
        }
        options
    }
}
