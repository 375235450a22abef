//! Text in fonts with a predefined encoding, such as `GBK-EUC-H`, or with no table of their own from
//! glyphs to Unicode. Chinese, Japanese and Korean files often have them.
//!
//! The extractor knows only fonts whose codes are their glyphs' numbers (CIDs), and which have such
//! a table. So the text is rewritten as CIDs, and each font gets a table of those that it shows.

use std::collections::{BTreeMap, HashMap};

use hayro_cmap::{BfString, CMap, CMapName, CidFamily, load_embedded};
use pdf_extract::{Dictionary, Document, Object, ObjectId, Stream, StringFormat, content::Content};

struct Font {
    /// From codes to CIDs.
    encoding: CMap,
    /// From codes to Unicode, if the file gives that.
    own_table: Option<CMap>,
    /// From CIDs to Unicode, for a standard collection of characters.
    collection: Option<CMap>,
    shown: BTreeMap<u16, String>,
}

type Fonts = HashMap<ObjectId, Font>;

pub(super) fn make_readable(pdf: &mut Document) {
    let font =
        |(id, object): (&ObjectId, &Object)| Some((*id, Font::of(pdf, object.as_dict().ok()?)?));
    let mut fonts: Fonts = pdf.objects.iter().filter_map(font).collect();
    if fonts.is_empty() {
        return;
    }
    for page in pdf.get_pages().into_values() {
        rewrite_page(pdf, page, &mut fonts);
    }
    for id in pdf.objects.keys().copied().collect::<Vec<_>>() {
        rewrite_form(pdf, id, &mut fonts);
    }
    for (id, font) in fonts {
        let table = pdf.add_object(Stream::new(Dictionary::new(), font.table().into_bytes()));
        if let Ok(dictionary) = pdf.get_dictionary_mut(id) {
            dictionary.set("Encoding", "Identity-H");
            dictionary.set("ToUnicode", table);
        }
    }
}

fn rewrite_page(pdf: &mut Document, page: ObjectId, fonts: &mut Fonts) -> Option<()> {
    // A page may inherit its resources. The limit ends a circle of parents.
    let nodes = std::iter::successors(pdf.get_dictionary(page).ok(), |node| {
        node.get_deref(b"Parent", pdf).ok()?.as_dict().ok()
    });
    let owner = nodes.take(100).find(|node| node.has(b"Resources"))?;
    let content = rewrite(pdf, owner, &pdf.get_page_content(page).ok()?, fonts)?;
    // A new stream, since pages may share the old one.
    let content = pdf.add_object(Stream::new(Dictionary::new(), content));
    pdf.get_dictionary_mut(page).ok()?.set("Contents", content);
    Some(())
}

/// A form is content that pages include.
fn rewrite_form(pdf: &mut Document, id: ObjectId, fonts: &mut Fonts) -> Option<()> {
    let form = pdf.objects.get(&id)?.as_stream().ok();
    let form = form.filter(|form| form.dict.has(b"Resources"))?;
    let content = rewrite(pdf, &form.dict, &form.get_plain_content().ok()?, fonts)?;
    let form = pdf.objects.get_mut(&id)?.as_stream_mut().ok()?;
    form.set_plain_content(content);
    Some(())
}

/// `content` with its text as CIDs; `None` if it needs no change.
fn rewrite(
    pdf: &Document,
    owner: &Dictionary,
    content: &[u8],
    fonts: &mut Fonts,
) -> Option<Vec<u8>> {
    let resources = owner.get_deref(b"Resources", pdf).ok()?.as_dict().ok()?;
    let names = resources.get_deref(b"Font", pdf).ok()?.as_dict().ok()?;
    let named = |name: &Object| names.get(name.as_name().ok()?).ok()?.as_reference().ok();
    let mut content = Content::decode(content).ok()?;
    // Pictures hold no text, and would not be written back as they were.
    content.operations.retain(|it| it.operator != "BI");
    let mut current = None;
    let mut saved = Vec::new();
    let mut is_changed = false;
    for operation in &mut content.operations {
        match &*operation.operator {
            "q" => saved.push(current),
            "Q" => current = saved.pop().flatten(),
            "Tf" => current = operation.operands.first().and_then(named),
            "Tj" | "TJ" | "'" | "\"" => {
                if let Some(font) = current.and_then(|id| fonts.get_mut(&id)) {
                    font.rewrite(&mut operation.operands);
                    is_changed = true;
                }
            }
            _ => {}
        }
    }
    is_changed.then(|| content.encode().ok())?
}

impl Font {
    /// `None` for anything that the extractor reads as it is, or that nothing can read.
    fn of(pdf: &Document, font: &Dictionary) -> Option<Self> {
        let glyphs = font
            .get_deref(b"DescendantFonts", pdf)
            .ok()?
            .as_array()
            .ok()?;
        let glyphs = pdf.dereference(glyphs.first()?).ok()?.1.as_dict().ok()?;
        let parse = |bytes: &[u8]| CMap::parse(bytes, load_embedded);
        let in_stream =
            |object: &Object| parse(&object.as_stream().ok()?.get_plain_content().ok()?);
        let own_table = font.get_deref(b"ToUnicode", pdf).ok();
        let own_table = own_table.filter(|table| table.as_stream().is_ok());
        let encoding = match font.get_deref(b"Encoding", pdf).ok()? {
            Object::Name(name) if name.starts_with(b"Identity-") => {
                own_table.is_none().then(CMap::identity_h)?
            }
            Object::Name(name) => parse(load_embedded(CMapName::from_bytes(name))?)?,
            other => in_stream(other)?,
        };
        let of_encoding = encoding.metadata().character_collection.as_ref();
        let name = of_encoding
            .and_then(|it| it.family.ucs2_cmap())
            .or_else(|| {
                let info = glyphs
                    .get_deref(b"CIDSystemInfo", pdf)
                    .ok()?
                    .as_dict()
                    .ok()?;
                let ordering = info.get_deref(b"Ordering", pdf).ok()?.as_str().ok()?;
                CidFamily::from_registry_ordering(b"Adobe", ordering).ucs2_cmap()
            });
        let font = Self {
            own_table: own_table.and_then(in_stream),
            collection: name.and_then(load_embedded).and_then(parse),
            encoding,
            shown: BTreeMap::new(),
        };
        (font.own_table.is_some() || font.collection.is_some()).then_some(font)
    }

    fn rewrite(&mut self, operands: &mut [Object]) {
        for operand in operands {
            match operand {
                Object::Array(items) => self.rewrite(items),
                Object::String(codes, _) => {
                    *operand = Object::String(self.cids(codes), StringFormat::Hexadecimal);
                }
                _ => {}
            }
        }
    }

    fn cids(&mut self, mut codes: &[u8]) -> Vec<u8> {
        let mut cids = Vec::new();
        while !codes.is_empty() {
            let known = (1..=4).find_map(|length: u8| {
                let bytes = codes.get(..length.into())?;
                let code = bytes.iter().fold(0, |code, &it| code << 8 | u32::from(it));
                let cid = self.encoding.lookup_cid_code(code, length)?;
                Some((bytes.len(), code, u16::try_from(cid).ok()?))
            });
            // A code that the encoding lacks is shown as glyph 0, and most have two bytes.
            let (length, code, cid) = known.unwrap_or((codes.len().min(2), 0, 0));
            if !self.shown.contains_key(&cid) {
                self.shown.insert(cid, self.text(code, cid));
            }
            cids.extend(cid.to_be_bytes());
            codes = &codes[length..];
        }
        cids
    }

    fn text(&self, code: u32, cid: u16) -> String {
        let own = self
            .own_table
            .as_ref()
            .and_then(|it| it.lookup_bf_string(code));
        let standard = || self.collection.as_ref()?.lookup_bf_string(cid.into());
        match own.or_else(standard) {
            // The glyph that these encodings give to an ordinary space.
            Some(BfString::Char('\u{2002}')) => " ".into(),
            Some(BfString::Char(letter)) => letter.into(),
            // A selector of a character's variant would keep a search from finding it.
            Some(BfString::String(text)) => {
                text.replace(|c| ('\u{e0100}'..='\u{e01ef}').contains(&c), "")
            }
            None => char::REPLACEMENT_CHARACTER.into(),
        }
    }

    fn table(&self) -> String {
        let mut table = format!("{} beginbfchar\n", self.shown.len());
        for (cid, text) in &self.shown {
            let units: String = text.encode_utf16().map(|it| format!("{it:04X}")).collect();
            table += &format!("<{cid:04X}> <{units}>\n");
        }
        table + "endbfchar\n"
    }
}
