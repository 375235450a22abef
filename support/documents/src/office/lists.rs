//! The numbers of a Word file's lists and clauses. The file holds only the rules for counting them.

use std::collections::{HashMap, HashSet};

use super::xml::Element;

const LEVELS: usize = 9;

pub(super) struct Lists<'a> {
    /// Each list, and the definition that it may share with others.
    lists: HashMap<&'a str, (&'a Element, &'a Element)>,
    /// The latest number at each level, by definition.
    counts: HashMap<&'a str, [Option<usize>; LEVELS]>,
    begun: HashSet<(&'a str, usize)>,
}

impl<'a> Lists<'a> {
    pub fn new(numbering: &'a Element) -> Self {
        let definitions: HashMap<_, _> = (numbering.all("abstractNum").into_iter())
            .map(|it| (it.attribute("abstractNumId"), it))
            .collect();
        let entry = |list: &'a Element| {
            let definition = *definitions.get(&list.value("abstractNumId"))?;
            Some((list.attribute("numId")?, (list, definition)))
        };
        Self {
            lists: numbering.all("num").into_iter().filter_map(entry).collect(),
            counts: HashMap::new(),
            begun: HashSet::new(),
        }
    }

    /// Counts an item, and gives what stands before it, such as `2.1` or `-`.
    pub fn next(&mut self, id: &str, level: usize) -> Option<String> {
        let (&id, &(list, definition)) = self.lists.get_key_value(id).filter(|_| level < LEVELS)?;
        let at = |parent: &'a Element, level| {
            let mut children = parent.children.iter();
            children.find(|it| it.number("ilvl") == Some(level))
        };
        let rule = |level| {
            let own = at(list, level).and_then(|it| it.child("lvl"));
            own.or_else(|| at(definition, level))
        };
        let start = |level| rule(level).and_then(|it| it.child("start")?.number("val"));
        let restart = at(list, level).and_then(|it| it.child("startOverride")?.number("val"));
        let restart = restart.filter(|_| self.begun.insert((id, level)));
        let counts = self.counts.entry(definition.attribute("abstractNumId")?);
        let counts = counts.or_default();
        let following = counts[level].map(|count| count.saturating_add(1));
        counts[level] = restart.or(following).or(start(level)).or(Some(0));
        counts[level + 1..].fill(None);

        let own = rule(level)?;
        if own.value("numFmt") == Some("bullet") {
            return Some("-".into());
        }
        let mut label = own.value("lvlText")?.to_owned();
        for (above, count) in counts.iter().enumerate().take(level + 1) {
            let style = rule(above).and_then(|it| it.value("numFmt"));
            // A legal list has digits at every level: `1.2` under `第一章`.
            let style = style.filter(|_| own.child("isLgl").is_none());
            let number = spelled(
                count.or(start(above)).unwrap_or(1),
                style.unwrap_or_default(),
            );
            label = label.replace(&format!("%{}", above + 1), &number);
        }
        Some(label).filter(|label| !label.is_empty())
    }
}

fn spelled(number: usize, style: &str) -> String {
    let letters = || {
        let letter = char::from(b'A' + ((number - 1) % 26) as u8);
        letter.to_string().repeat(number.div_ceil(26))
    };
    match style {
        "none" => String::new(),
        _ if !(1..1000).contains(&number) => number.to_string(),
        "upperLetter" => letters(),
        "lowerLetter" => letters().to_lowercase(),
        "upperRoman" => roman(number),
        "lowerRoman" => roman(number).to_lowercase(),
        "decimalZero" => format!("{number:02}"),
        "chineseCounting"
        | "chineseCountingThousand"
        | "japaneseCounting"
        | "taiwaneseCounting"
        | "taiwaneseCountingThousand" => chinese(number),
        _ => number.to_string(),
    }
}

fn roman(mut number: usize) -> String {
    let values = [900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1];
    let mut text = String::new();
    for (value, sign) in values
        .into_iter()
        .zip("CM D CD C XC L XL X IX V IV I".split(' '))
    {
        text += &sign.repeat(number / value);
        number %= value;
    }
    text
}

/// From 1 to 999.
fn chinese(number: usize) -> String {
    const DIGITS: [&str; 10] = ["", "一", "二", "三", "四", "五", "六", "七", "八", "九"];
    let ones = DIGITS[number % 10];
    match (DIGITS[number / 100], DIGITS[number / 10 % 10]) {
        ("", "") => ones.to_owned(),
        ("", "一") => format!("十{ones}"),
        ("", tens) => format!("{tens}十{ones}"),
        (hundreds, "") if ones.is_empty() => format!("{hundreds}百"),
        (hundreds, "") => format!("{hundreds}百零{ones}"),
        (hundreds, tens) => format!("{hundreds}百{tens}十{ones}"),
    }
}
