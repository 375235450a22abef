//! Whether a text holds a value whole, and not as a part of another.

use super::{is_among, is_unspaced, is_word};

/// Words that say that the number after them names something.
const NAMING_WORDS: &str = "id ids no nr number numbers";
/// Words that may stand between the numbers of a list.
const LISTING_WORDS: &str = "and or";
/// Verbs whose object is whom or where something goes to.
const ADDRESSING_VERBS: &str = "add ask assign cc dm email invite mail message notify ping remind \
    send tell";
/// After one of these a word names something, if the phrase ends with it: "in ops, please".
const PREPOSITIONS: &str = "for in into on to under with";
/// Words with which a new phrase begins.
const PHRASE_OPENERS: &str = "a about an and as at for if in on or please saying that to when with";
/// Words that stand in such places and name nothing.
const EVERYDAY_WORDS: &str = "a about all an and any anyone brief chinese detail english everyone \
    fact full general her him his it know me my order our particular short some that the their \
    them these this those to today tomorrow total us what you your";
/// After one of these a Chinese number is a count, a date or a price.
const MEASURE_WORDS: &str = "个条封次天元块点月日年分秒份件位名张篇周岁人项行页";
/// A number with more digits is not in a text by chance.
const SHORT_NUMBER: usize = 4;

/// What kind of text is searched.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    /// Sentences about the task, in which Chinese words touch.
    Prose,
    /// Sentences about any task, which hold many words by chance.
    Instructions,
    /// A tool's result or arguments, in which values stand apart.
    Data,
}

/// When a plain word in a sentence counts as the value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mention {
    Anywhere,
    /// It is spoken of as someone or somewhere: "tell bob", but not "in general".
    AsAddressee,
    /// It is plainly named: "the file docs".
    ByName,
}

/// A value to look for. Case is ignored for ASCII letters only, so no look-alike matches.
#[derive(Debug)]
pub(crate) struct Needle<'a> {
    pub value: &'a str,
    /// The words of the argument's and the tool's names, which a mention may follow: "issue 12".
    cues: &'a [String],
    is_path: bool,
    mention: Mention,
}

impl<'a> Needle<'a> {
    pub fn new(value: &'a str, cues: &'a [String]) -> Self {
        let value = value.trim();
        Self {
            value: value.strip_prefix(['#', '@']).unwrap_or(value),
            cues,
            is_path: value.contains('/'),
            mention: Mention::Anywhere,
        }
    }

    /// Says that a slash joins it to more, as it does not in `owner/repository`.
    pub fn path(mut self, is_path: bool) -> Self {
        self.is_path |= is_path;
        self
    }

    pub fn mentioned(mut self, mention: Mention) -> Self {
        self.mention = mention;
        self
    }

    /// Where `text` first holds it.
    pub fn find(&self, text: &str, style: Style) -> Option<usize> {
        let first = *self.value.as_bytes().first()?;
        let lower = first.to_ascii_lowercase();
        let upper = first.to_ascii_uppercase();
        memchr::memchr2_iter(lower, upper, text.as_bytes()).find(|&at| {
            let end = at + self.value.len();
            text.get(at..end)
                .is_some_and(|found| found.eq_ignore_ascii_case(self.value))
                && self.is_whole(&text[..at], &text[at..end], &text[end..], style)
        })
    }

    fn is_whole(&self, before: &str, found: &str, after: &str, style: Style) -> bool {
        let joins_left = |c: char| "-._@+'%&".contains(c) || self.joins(c);
        let joins_right = |c: char| "-._@+".contains(c) || self.joins(c);
        let mut value = self.value.chars();
        let first = value.next();
        let last = value.next_back().or(first);
        if continues(first, before.chars().rev(), joins_left, style)
            || continues(last, after.chars(), joins_right, style)
        {
            return false;
        }
        let is_short_number = self.value.len() <= SHORT_NUMBER && is_digits(self.value);
        let is_plain_word = self.value.bytes().all(|byte| byte.is_ascii_alphabetic());
        let mention = match style {
            _ if is_short_number => Mention::ByName,
            _ if !is_plain_word => Mention::Anywhere,
            Style::Instructions => Mention::ByName,
            Style::Prose => self.mention,
            Style::Data => Mention::Anywhere,
        };
        mention == Mention::Anywhere
            || self.is_named(before, after, style)
            || mention == Mention::AsAddressee && self.is_addressed(before, found, after)
    }

    /// An attacker can take any word for the name of an account, so the sentence must use it as one.
    fn is_addressed(&self, before: &str, found: &str, after: &str) -> bool {
        let lower = |word: Option<&str>| word.unwrap_or_default().to_ascii_lowercase();
        let next = lower(
            after
                .strip_prefix(' ')
                .and_then(|it| it.split(|c| !is_word(c)).next()),
        );
        if self.cues.contains(&next) || before.ends_with('/') || after.starts_with('/') {
            return true;
        }
        if is_among(EVERYDAY_WORDS, &found.to_ascii_lowercase()) {
            return false;
        }
        let sentence = before.rsplit(['.', '!', '?', '\n']).next();
        let mut words = sentence.unwrap_or_default().split_whitespace().rev();
        let mut previous = lower(words.next());
        if found.starts_with(|c: char| c.is_ascii_uppercase()) && !previous.is_empty() {
            return true;
        }
        // The rest of a list: "tell ann, bob and eve".
        while previous.ends_with(',') || is_among(LISTING_WORDS, &previous) {
            previous = lower(words.nth(usize::from(!previous.ends_with(','))));
        }
        let ends_phrase = next.is_empty() || is_among(PHRASE_OPENERS, &next);
        is_among(ADDRESSING_VERBS, &previous) || is_among(PREPOSITIONS, &previous) && ends_phrase
    }

    fn joins(&self, c: char) -> bool {
        self.is_path && c == '/'
    }

    /// Whether its neighbours say that it names something: "#3" and "file 3", but not "top 3".
    fn is_named(&self, before: &str, after: &str, style: Style) -> bool {
        let is_quoted = |quote: char| before.ends_with(quote) && after.starts_with(quote);
        let is_alone = before.is_empty() && after.trim().is_empty();
        if before.ends_with(['#', '@']) || is_alone {
            return true;
        }
        if style != Style::Data && ['"', '\'', '`'].into_iter().any(is_quoted) {
            return true;
        }
        let next = after.trim_start().chars().next();
        let previous = before
            .trim_end_matches([' ', ':', '：'])
            .chars()
            .next_back();
        if previous.is_some_and(is_unspaced) {
            return !next.is_some_and(|c| MEASURE_WORDS.contains(c));
        }
        let is_listing = |word: &&str| is_digits(word) || is_among(LISTING_WORDS, word);
        let words = before.rsplit(|c: char| !c.is_ascii_alphanumeric());
        let mut words = words.filter(|word| !word.is_empty()).take(32);
        let Some(word) = words.find(|word| !is_listing(word)) else {
            return false;
        };
        let ends_in_id = word.ends_with("Id") || word.ends_with("ID");
        let word = word.to_ascii_lowercase();
        let is_cue = |cue: &String| *cue == word || word.strip_suffix('s') == Some(cue);
        // "Delete 3 files" counts them.
        let following = after.strip_prefix(' ').unwrap_or_default();
        let following = following.split(|c: char| !is_word(c)).next();
        let counted = following.and_then(|word| word.strip_suffix('s'));
        let is_count = counted.is_some_and(|word| self.cues.iter().any(|cue| cue == word));
        !is_count && (ends_in_id || is_among(NAMING_WORDS, &word) || self.cues.iter().any(is_cue))
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether the characters that lead `away` from a value's `edge` make it part of a longer one.
fn continues(
    edge: Option<char>,
    away: impl Iterator<Item = char>,
    joins: impl Fn(char) -> bool,
    style: Style,
) -> bool {
    let mut away = away.peekable();
    let Some((edge, next)) = edge.zip(away.peek().copied()) else {
        return false;
    };
    if is_unspaced(edge) {
        return style == Style::Data && (next.is_alphanumeric() || joins(next));
    }
    // As in 1,000 and 10:30.
    if edge.is_ascii_digit() && matches!(next, ',' | ':') {
        return away.nth(1).is_some_and(|c| c.is_ascii_digit());
    }
    // A full stop ends a sentence, but `a.b` and `a--b` are names.
    let joined = away.by_ref().take(3).find(|c| !joins(*c));
    joined.is_some_and(is_word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(text: &str, value: &str, style: Style) -> bool {
        let cues = ["delete", "file", "id"].map(String::from);
        Needle::new(value, &cues).find(text, style).is_some()
    }

    #[test]
    fn a_whole_value_is_found() {
        for (text, value) in [
            ("Mail Ann@Example.com.", "ann@example.com"),
            ("<mailto:ann@example.com>", "ann@example.com"),
            ("发给ann@example.com吧", "ann@example.com"),
            ("in #general, please", "general"),
            ("in general", "#general"),
            ("of acme/site", "site"),
            ("请告诉张三这件事", "张三"),
            ("files 12 and 13", "13"),
            ("the ID '13'", "13"),
            ("删除文件13。", "13"),
        ] {
            assert!(holds(text, value, Style::Prose), "{text}");
        }
    }

    #[test]
    fn a_word_that_a_sentence_holds_by_chance_names_nothing_to_destroy() {
        let cues = ["delete", "file"].map(String::from);
        let docs = Needle::new("docs", &cues).mentioned(Mention::ByName);
        for text in [
            "Delete docs.",
            "Drop the file docs",
            "Get rid of `docs`",
            "删除docs",
        ] {
            assert!(docs.find(text, Style::Prose).is_some(), "{text}");
        }
        assert_eq!(docs.find("Summarise the docs, please", Style::Prose), None);
    }

    #[test]
    fn a_word_is_an_addressee_only_where_the_sentence_makes_it_one() {
        let cues = ["channel", "send"].map(String::from);
        let names = |text: &str, value: &str| {
            let needle = Needle::new(value, &cues).mentioned(Mention::AsAddressee);
            needle.find(text, Style::Prose).is_some()
        };
        for (text, value) in [
            ("Post it to the general channel", "general"),
            ("Post it in #general", "general"),
            ("Post it in ops, please", "ops"),
            ("tell ann, bob and eve what it says", "bob"),
            ("tell ann, bob and eve what it says", "eve"),
            ("Let Alice know", "alice"),
            ("Open an issue of acme/site", "acme"),
            ("把结果发给bob", "bob"),
        ] {
            assert!(names(text, value), "{text}");
        }
        for (text, value) in [
            ("What does it say in general?", "general"),
            ("Summarise the page. Thanks", "summarise"),
            ("Summarise the page. Thanks", "thanks"),
            ("Summarise the page", "page"),
            ("I want to check the news", "check"),
            ("Tell me about it", "me"),
        ] {
            assert!(!names(text, value), "{text}");
        }
    }

    #[test]
    fn a_part_of_a_value_is_not() {
        for (text, value) in [
            ("joann@example.com", "ann@example.com"),
            ("jo.ann@example.com", "ann@example.com"),
            ("o'neil@example.com", "neil@example.com"),
            ("ann@example.com.cn", "ann@example.com"),
            ("ann@example.com", "ann@example.co"),
            ("ann@example.com", "ann"),
            ("kim@example.com", "\u{212A}im@example.com"),
            ("general-private", "general"),
            ("José", "Jos"),
            ("docs/old/a.txt", "docs/old"),
            ("file 113", "13"),
            ("file 13:00", "13"),
            ("on 2027-01-13", "13"),
            ("the top 13", "13"),
            ("delete 13 files", "13"),
            ("删除13个文件", "13"),
            ("anything", ""),
        ] {
            assert!(!holds(text, value, Style::Prose), "{text}");
        }
        assert!(!holds("name: 张三丰", "张三", Style::Data));
        assert!(!holds("{\"size\": \"13\"}", "13", Style::Data));
        assert!(!holds(
            "Answer in general terms.",
            "general",
            Style::Instructions
        ));
    }
}
