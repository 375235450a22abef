use super::*;

const SAMPLE: &str = "# Title\n\n\nSome **bold** and `code`, a [link](http://x.test).\n\n\
    - one two three four five six seven\n  1. nested\n- [x] done\n> quoted\n\n\
    ```rust\nlet 名 = \"a | b\"; // **\n\n```\n\
    | Name | 数量 |\n|---|--:|\n| 苹果 | 3 |\n| `a\\|b` | 12 |\n\nLast | words";

fn rendered<'a>(pieces: impl IntoIterator<Item = &'a str>, width: usize) -> Vec<Line> {
    let mut markdown = Markdown::default();
    let mut rows = Vec::new();
    for piece in pieces {
        rows.extend(markdown.push(piece, width));
        markdown.pending(width);
    }
    rows.extend(markdown.finish(width));
    rows
}

fn shown(text: &str, width: usize, colour: bool) -> String {
    let rows = rendered([text], width);
    let rows: Vec<_> = rows.iter().map(|row| row.render(colour)).collect();
    rows.join("\n")
}

#[test]
fn headings_lists_quotes_code_and_tables_are_laid_out() {
    let expected = "Title\n\nSome bold and code, a link\n(http://x.test).\n\n\
        • one two three four five six\n  seven\n  1. nested\n✓ done\n│ quoted\n\n\
        ```rust\nlet 名 = \"a | b\"; // **\n\n```\n\
        Name  数量\n────  ────\n苹果     3\na|b     12\n\nLast | words";
    assert_eq!(shown(SAMPLE, 30, false), expected);
}

#[test]
fn the_result_is_the_same_for_every_split_and_line_ending() {
    let whole = rendered([SAMPLE], 30);
    let crlf = SAMPLE.replace('\n', "\r\n");
    assert_eq!(rendered(crlf.split_inclusive(|_| true), 30), whole);
}

#[test]
fn code_is_highlighted_across_lines() {
    let text = shown(
        "```python\ndef f():\n    \"\"\"a\n    b\"\"\"\n```",
        40,
        true,
    );
    assert!(text.contains("\x1b[35mdef"), "{text:?}");
    assert!(text.contains("\x1b[32m    b\"\"\""), "{text:?}");
}

#[test]
fn chinese_emphasis_needs_no_spaces() {
    assert_eq!(
        shown("请**注意：**这里", 40, true),
        "请\x1b[1m注意：\x1b[0m这里"
    );
}

#[test]
fn what_only_looks_like_markup_is_kept() {
    let lines = [
        "Vec<T> in __init__.py",
        "[1]: http://x.test",
        "3~5 or 1~2",
        "<div>",
        "2 * 3 * 4",
    ];
    for line in lines {
        assert_eq!(shown(line, 40, false), line);
    }
    assert!(shown("a | b\n--|--\n1 | x || y", 40, false).ends_with("x || y"));
}

#[test]
fn a_table_too_wide_for_the_window_becomes_records() {
    let table = "| Name | Meaning |\n|-|-|\n| permissions | asks first |\n";
    assert_eq!(
        shown(table, 17, false),
        "Name: permissions\nMeaning: asks\nfirst"
    );
}

#[test]
fn no_text_makes_an_escape_sequence_or_a_row_too_wide() {
    let mut random = fastrand::Rng::with_seed(2);
    let pieces = [
        "\n", "\n", " ", "|", "|-|\n", "- ", "> ", "# ", "**", "`", "[", "](", ")", "汉字", "a",
        "\t", "\x1b[2J", "&#27;", "\r", "~~", "<", "\\", "1. ",
    ];
    for _ in 0..500 {
        let text: Vec<_> = (0..40)
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        let width = random.usize(12..40);
        let has_code = text.concat().contains("```") || text.concat().contains("~~~");
        for row in rendered(text.clone(), width) {
            assert!(!row.render(false).contains(char::is_control), "{text:?}");
            assert!(has_code || row.width() <= width, "{text:?}");
        }
    }
}
