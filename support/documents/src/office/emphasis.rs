//! The formatting that changes what a run of text says: 10³ is not 103, and struck text does not hold.

use super::xml::Element;

const PLAIN: &str = "0123456789+-−";
const RAISED: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻";

/// `text` as `run` shows it. Word and Excel format a run by elements, and drawings by attributes.
pub(super) fn mark(run: &Element, mut text: String) -> String {
    let Some(format) = run.child("rPr") else {
        return text;
    };
    let is_raised = format.value("vertAlign") == Some("superscript")
        || format.number("baseline").is_some_and(|height| height > 0);
    if is_raised && let Some(figure) = raised_figure(&text) {
        text = figure;
    }
    let is_on = |name| {
        format
            .child(name)
            .is_some_and(|it| it.flag("val") != Some(false))
    };
    let is_struck = is_on("strike")
        || is_on("dstrike")
        || matches!(format.attribute("strike"), Some("sngStrike" | "dblStrike"));
    if is_struck && !text.trim().is_empty() {
        return format!("~~{text}~~");
    }
    text
}

/// `None` for letters, such as those of `1st`, which read well as they are.
fn raised_figure(text: &str) -> Option<String> {
    let raise = |sign: char| match PLAIN.chars().position(|it| it == sign) {
        Some(at) => RAISED.chars().nth(at),
        None => (!sign.is_alphabetic()).then_some(sign),
    };
    text.chars().map(raise).collect()
}
