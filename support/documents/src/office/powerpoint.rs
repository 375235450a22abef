//! A presentation's slides, each with its speaker's notes and its comments.

use super::{
    drawing,
    package::{Package, Relations},
    xml::Element,
};
use crate::{Label, Part};

pub(super) fn read(
    package: &mut Package<'_>,
    presentation: &Element,
    relations: &Relations,
) -> Result<Vec<Part>, String> {
    // Its sections list the slides again, further down.
    let list = presentation.child("sldIdLst");
    let mut parts = Vec::new();
    for (entry, number) in list.iter().flat_map(|list| &list.children).zip(1..) {
        let name = relations.named_by(entry, "id");
        let name = name.ok_or_else(|| format!("it is damaged: slide {number} is missing"))?;
        let slide = package.part(name)?;
        let text = markdown(package, &slide, name)?;
        let mut part = Part::new(Some(Label::Slide(number)), text);
        part.remark = (slide.flag("show") == Some(false)).then(|| "is hidden".into());
        parts.push(part);
    }
    Ok(parts)
}

fn markdown(package: &mut Package<'_>, slide: &Element, name: &str) -> Result<String, String> {
    let relations = package.relations(name)?;
    let mut blocks = drawing::blocks(slide, package, &relations)?;
    // The title may have been drawn last.
    blocks.sort_by_key(|block| !block.starts_with("# "));
    let notes = package.related(&relations, "notesSlide")?;
    let notes = drawing::blocks(&notes, package, &Relations::NONE)?;
    if !notes.is_empty() {
        blocks.push(format!("Notes: {}", notes.join("\n")));
    }
    for comment in package.related(&relations, "comments")?.all("cm") {
        let plain = comment.child("text").map(|it| it.text.clone());
        let text = plain.unwrap_or_else(|| drawing::text(comment));
        blocks.push(format!("Comment: {text}"));
    }
    Ok(blocks.join("\n\n"))
}
