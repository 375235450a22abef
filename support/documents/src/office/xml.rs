//! XML as a tree. Prefixes are dropped, since the strict and the usual Office formats differ only
//! in their namespaces.

use quick_xml::{
    Reader, XmlVersion,
    escape::unescape,
    events::{BytesStart, Event},
};

use super::emphasis;

/// The readers recurse.
const MAX_DEPTH: usize = 500;

#[derive(Default)]
pub(super) struct Element {
    pub name: String,
    attributes: Vec<(String, String)>,
    pub children: Vec<Element>,
    pub text: String,
}

/// Decides whether a finished element stays in the tree, so that a long sheet is never held whole.
pub(super) type Keep<'a> = &'a mut dyn FnMut(&Element) -> bool;

impl Element {
    /// The root. No entity of the document's own is expanded.
    pub fn parse(xml: &str, keep: Keep<'_>) -> Result<Self, Box<dyn std::error::Error>> {
        let mut reader = Reader::from_str(xml);
        reader.config_mut().expand_empty_elements = true;
        let mut above = Vec::new();
        let mut current = Self::default();
        loop {
            match reader.read_event()? {
                Event::Start(_) if above.len() > MAX_DEPTH => {
                    return Err("it nests too deeply".into());
                }
                Event::Start(tag) => above.push(std::mem::replace(&mut current, Self::of(&tag)?)),
                Event::End(_) => {
                    let parent = above.pop().ok_or("a tag ends that did not start")?;
                    let finished = std::mem::replace(&mut current, parent);
                    if above.is_empty() {
                        return Ok(finished);
                    }
                    // A fallback says again what stands before it, for older programs.
                    if finished.name != "Fallback" && keep(&finished) {
                        current.children.push(finished);
                    }
                }
                Event::Text(text) => current.text += &text.xml10_content(),
                Event::CData(text) => current.text += &text.xml10_content(),
                Event::GeneralRef(name) => current.text += &unescape(&format!("&{};", &*name))?,
                Event::Eof => return Err("it ends too soon".into()),
                _ => {}
            }
        }
    }

    fn of(tag: &BytesStart<'_>) -> Result<Self, quick_xml::Error> {
        let mut attributes = Vec::new();
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
            attributes.push((attribute.key.0.to_owned(), value.into_owned()));
        }
        Ok(Self {
            name: tag.local_name().as_ref().to_owned(),
            attributes,
            ..Self::default()
        })
    }

    /// Of two with this name, the one with a prefix: a slide has both `id` and `r:id`.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        let attributes = self.attributes.iter();
        let named = attributes.filter(|(key, _)| key.rsplit(':').next() == Some(name));
        let (_, value) = named.max_by_key(|(key, _)| key.len())?;
        Some(value)
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        self.attribute(name)?.parse().ok()
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        let value = self.attribute(name)?;
        Some(!matches!(value, "0" | "false" | "off"))
    }

    pub fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name == name)
    }

    /// The element that a path of names, such as `pPr/numPr`, leads to.
    pub fn at(&self, path: &str) -> Option<&Self> {
        path.split('/').try_fold(self, |at, name| at.child(name))
    }

    /// The `val` of the element at `path`.
    pub fn value(&self, path: &str) -> Option<&str> {
        self.at(path)?.attribute("val")
    }

    /// The outermost elements of this name, at any depth.
    pub fn all(&self, name: &str) -> Vec<&Self> {
        let mut found = Vec::new();
        for child in &self.children {
            if child.name == name {
                found.push(child);
            } else {
                found.extend(child.all(name));
            }
        }
        found
    }

    /// The text of the runs in it.
    pub fn runs(&self) -> String {
        match &*self.name {
            "t" => self.text.clone(),
            "br" => "\n".into(),
            // How to pronounce it.
            "rPh" => String::new(),
            "r" => emphasis::mark(self, self.children.iter().map(Self::runs).collect()),
            _ => self.children.iter().map(Self::runs).collect(),
        }
    }
}
