//! From text in any language to the terms that are indexed and looked up.
//!
//! No language is detected, since a short query is too little to go by. Each word instead gives
//! a few terms, from exact to loose, and BM25 rewards the passage that has more of them.

use frostem::{Algorithm, Stemmer};
use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use icu_segmenter::WordSegmenter;

/// A word's start stands in for its stem in languages that have no stemmer here.
const PREFIX: usize = 5;
/// Anything longer is encoded data.
const MAX_WORD_BYTES: usize = 80;

/// Words that shape a question or a request, and say nothing of its subject.
const STOP_WORDS: &str = " a about again all also am an and any anything are as at be been being but \
    by can continue could did do does don't explain for from give go had has have he hello her hey hi him \
    his how i i'm if in into is it its just know let me many much my need no not now of ok okay on or our please \
    say says she should show so some something tell than thank thanks that the their them then there these they this \
    those to us want was we were what when where which who whom whose why will with would yes you your \
    的 了 是 在 和 与 或 及 吗 呢 吧 啊 呀 我 你 您 他 她 它 我们 你们 他们 我的 你的 这 那 这个 那个 这些 那些 \
    什么 哪 哪个 哪些 哪里 哪儿 在哪 谁 多少 几 怎么 怎样 怎么样 如何 为什么 请 请问 告诉 一下 一个 个 可以 能 会 \
    要 想 有 没有 是否 被 把 给 对 从 也 都 就 还 关于 你好 您好 谢谢 好 好的 继续 帮 知道 ";

/// Stems of words that turn up in any subject. A small index cannot tell that they are common.
const COMMON_WORDS: &str = " after ask back befor best call come current day doc document done find first get \
    good got happen help here kind last like long look made make mean more most name new next one onli other out \
    question right see take thing think time tri type up use veri way well work write year \
    做 用 使用 需要 应该 问题 时候 时间 多久 多长 现在 今天 东西 事情 进行 看 看看 说 写 叫 来 去 到 上 下 中 里 不 很 多 天 年 ";

/// One word of a text.
pub(crate) struct Word {
    /// The word itself or its stem, and then looser forms.
    pub terms: Vec<String>,
    text: String,
}

impl Word {
    pub fn is_common(&self) -> bool {
        COMMON_WORDS.contains(&format!(" {} ", self.terms[0]))
    }
}

/// The distinct words of a query.
pub(crate) struct QueryWords {
    /// Without stop words, unless there are no others.
    pub words: Vec<Word>,
    /// Whether any of them is not a stop word.
    pub has_subject: bool,
}

pub(crate) fn of_query(query: &str) -> QueryWords {
    let is_stop_word = |word: &Word| STOP_WORDS.contains(&format!(" {} ", word.text));
    let mut words = words(query);
    let has_subject = !words.iter().all(is_stop_word);
    let mut seen = std::collections::HashSet::new();
    words.retain(|word| !(has_subject && is_stop_word(word)) && seen.insert(word.terms.clone()));
    QueryWords { words, has_subject }
}

pub(crate) fn of_text(text: &str) -> impl Iterator<Item = String> + use<> {
    words(text).into_iter().flat_map(|word| word.terms)
}

fn words(text: &str) -> Vec<Word> {
    let text = ComposingNormalizerBorrowed::new_nfkc().normalize(text);
    let ends = WordSegmenter::new_dictionary(Default::default()).segment_str(&text);
    let mut words = Vec::new();
    let mut start = 0;
    for end in ends {
        let before = text[..start].chars().next_back();
        let segment = &text[start..end];
        start = end;
        if segment.starts_with(is_ideographic) {
            words.push(ideographic(segment, before));
        } else if segment.len() <= MAX_WORD_BYTES && segment.contains(char::is_alphanumeric) {
            let segment = segment.replace('’', "'");
            let segment = segment.strip_suffix("'s").unwrap_or(&segment);
            words.push(alphabetic(segment));
            let parts = parts(segment);
            if parts != [segment] {
                let parts = parts.into_iter().filter(|part| part.len() > 1);
                words.extend(parts.map(alphabetic));
            }
        }
    }
    words
}

/// Chinese, Japanese and Korean.
fn is_ideographic(letter: char) -> bool {
    matches!(letter, '\u{3041}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}' | '\u{20000}'..='\u{323af}')
}

/// Characters and pairs of them still match where the dictionary lacks a name,
/// or splits it differently.
fn ideographic(word: &str, mut before: Option<char>) -> Word {
    let mut terms = vec![word.to_owned()];
    for letter in word.chars() {
        terms.push(format!("#{letter}"));
        if let Some(before) = before.replace(letter).filter(|&c| is_ideographic(c)) {
            terms.push(format!("#{before}{letter}"));
        }
    }
    let text = word.to_owned();
    Word { terms, text }
}

fn alphabetic(word: &str) -> Word {
    let text = word.to_lowercase();
    let language = match text.chars().next() {
        Some('\u{370}'..='\u{3ff}') => Algorithm::Greek,
        Some('\u{400}'..='\u{4ff}') => Algorithm::Russian,
        Some('\u{600}'..='\u{6ff}') => Algorithm::Arabic,
        _ => Algorithm::English,
    };
    let mut terms = vec![Stemmer::new(language).stem(&text).into_owned()];
    let decomposed = DecomposingNormalizerBorrowed::new_nfd().normalize(&text);
    let bare = decomposed
        .chars()
        .filter(|letter| !matches!(letter, '\u{300}'..='\u{36f}'));
    let bare: String = bare.take(PREFIX).collect();
    if bare.chars().count() == PREFIX {
        terms.push(format!("~{bare}"));
    } else if bare != text {
        terms.push(bare);
    }
    Word { terms, text }
}

/// The pieces of `snake_case`, `camelCase` and `dotted.names`.
fn parts(word: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for piece in word.split(['_', '.', ':', '\'']) {
        let mut start = 0;
        let mut was_lower = false;
        for (at, letter) in piece.char_indices() {
            if was_lower && letter.is_uppercase() {
                parts.push(&piece[start..at]);
                start = at;
            }
            was_lower = letter.is_lowercase();
        }
        parts.push(&piece[start..]);
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_found_however_it_is_written() {
        for (query, text) in [
            ("refund", "Refunds"),
            ("retry", "fn max_retries()"),
            ("token", "parseTokenList"),
            ("denver", "Denver’s"),
            ("cafe", "Café"),
            ("gpt4", "ＧＰＴ４"),
            ("退款", "申请退款的期限"),
            ("rust", "用Rust写"),
            ("книги", "Книга"),
        ] {
            let wanted = of_query(query).words.remove(0).terms.remove(0);
            assert!(of_text(text).any(|term| term == wanted), "{query}: {text}");
        }
    }

    #[test]
    fn a_query_keeps_its_subject_and_drops_its_fillers() {
        let subject =
            |query| -> Vec<_> { of_query(query).words.into_iter().map(|w| w.text).collect() };
        assert_eq!(subject("What is the refund policy?"), ["refund", "policy"]);
        assert_eq!(subject("请问退款政策是什么？"), ["退款", "政策"]);
        assert!(!of_query("Hello, thank you!").has_subject);
    }
}
