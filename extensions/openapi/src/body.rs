//! A request's body: JSON, a form, several parts, or as it is.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Map, Value};

use crate::{
    schema,
    style::{Location, Style, escape, to_text},
};

const BYTES: &str = "application/octet-stream";

pub(crate) struct Body {
    media: String,
    kind: Kind,
    pub schema: Value,
    pub required: bool,
    encodings: Map<String, Value>,
}

/// Best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Json,
    Form,
    Multipart,
    Raw,
}

impl Kind {
    fn of(media: &str) -> Self {
        match media.split(';').next().unwrap_or_default().trim() {
            json if json.ends_with("/json") || json.ends_with("+json") || json == "*/*" => {
                Self::Json
            }
            Body::FORM => Self::Form,
            parts if parts.starts_with("multipart/") => Self::Multipart,
            _ => Self::Raw,
        }
    }
}

/// Bytes to send, from a text or from a file's object.
struct File {
    bytes: Vec<u8>,
    name: Option<String>,
    media: Option<String>,
}

impl File {
    fn of(value: &Value) -> Result<Self, String> {
        let text = |key: &str| value[key].as_str().map(str::to_owned);
        let bytes = match (value.as_str().or(value["text"].as_str()), text("base64")) {
            (Some(text), None) => text.into(),
            (None, Some(mut base64)) => {
                base64.retain(|character| !character.is_whitespace());
                STANDARD
                    .decode(base64)
                    .map_err(|error| format!("`base64` is not valid: {error}"))?
            }
            _ => return Err("a file has either `text` or `base64`".into()),
        };
        let name = text("filename");
        let media = text("content_type");
        Ok(Self { bytes, name, media })
    }
}

impl Body {
    pub const FORM: &'static str = "application/x-www-form-urlencoded";
    pub const MULTIPART: &'static str = "multipart/form-data";

    pub fn best_media<'a>(offered: impl Iterator<Item = &'a str>) -> Option<&'a str> {
        offered.min_by_key(|media| (Kind::of(media), *media != "application/json"))
    }

    pub fn new(
        media: &str,
        schema: Map<String, Value>,
        required: bool,
        encodings: Map<String, Value>,
    ) -> Self {
        let mut schema = Value::from(schema);
        let kind = if schema::is_file(&schema) {
            Kind::Raw
        } else {
            Kind::of(media)
        };
        if kind == Kind::Raw {
            let mut file = schema::file();
            let description =
                format!("The body, as {media}: its text, or an object with `text` or `base64`.");
            schema::describe(&mut file, &description.into());
            schema = file.into();
        }
        let media = match kind {
            Kind::Json if media.contains('*') => "application/json",
            _ => media,
        };
        Self {
            media: media.to_owned(),
            kind,
            schema,
            required,
            encodings,
        }
    }

    /// Its content type and its bytes.
    pub fn encode(&self, value: &Value) -> Result<(String, Vec<u8>), String> {
        let fields = || value.as_object().ok_or("`body` must be an object");
        let media = self.media.clone();
        match self.kind {
            Kind::Json => Ok((media, value.to_string().into())),
            Kind::Form => {
                let pairs = fields()?
                    .iter()
                    .flat_map(|(name, value)| self.form_pairs(name, value));
                let pairs: Vec<_> = pairs
                    .map(|(name, value)| format!("{name}={value}"))
                    .collect();
                Ok((media, pairs.join("&").into()))
            }
            Kind::Multipart => self.multipart(fields()?),
            Kind::Raw => {
                let file = File::of(value)?;
                let usual = if media.contains('*') {
                    BYTES.into()
                } else {
                    media
                };
                Ok((file.media.unwrap_or(usual), file.bytes))
            }
        }
    }

    /// A field has a style only if its encoding names one; otherwise an object is sent as JSON.
    fn style(&self, field: &str) -> Option<Style> {
        let encoding = self.encodings.get(field)?;
        let keys = ["style", "explode", "allowReserved", "collectionFormat"];
        let is_styled = keys.iter().any(|key| encoding.get(key).is_some());
        is_styled.then(|| Style::of(encoding, Location::Query, false))
    }

    fn form_pairs(&self, name: &str, value: &Value) -> Vec<(String, String)> {
        let each = |item| (escape(name), escape(&to_text(item)));
        self.style(name).map_or_else(
            || items(value).map(each).collect(),
            |style| style.pairs(name, value),
        )
    }

    fn multipart(&self, fields: &Map<String, Value>) -> Result<(String, Vec<u8>), String> {
        let boundary = format!("tenon-{:032x}", fastrand::u128(..));
        let mut bytes = Vec::new();
        for (name, value) in fields {
            for (name, part) in self.parts(name, value)? {
                let mut head = format!(
                    "--{boundary}\r\nContent-Disposition: form-data; name=\"{}\"",
                    quoted(&name)
                );
                head.extend(
                    part.name
                        .map(|name| format!("; filename=\"{}\"", quoted(&name))),
                );
                head.extend(
                    part.media
                        .map(|media| format!("\r\nContent-Type: {}", quoted(&media))),
                );
                bytes.extend([head.as_bytes(), b"\r\n\r\n", &part.bytes, b"\r\n"].concat());
            }
        }
        bytes.extend(format!("--{boundary}--\r\n").bytes());
        Ok((format!("{}; boundary={boundary}", self.media), bytes))
    }

    fn parts(&self, field: &str, value: &Value) -> Result<Vec<(String, File)>, String> {
        let text = |text: String, media| File {
            bytes: text.into(),
            name: None,
            media,
        };
        let declared = self
            .encodings
            .get(field)
            .and_then(|e| e["contentType"].as_str());
        let declared = declared
            .filter(|media| !media.contains([',', '*']))
            .map(str::to_owned);
        let schema = &self.schema["properties"][field];
        let alternatives = schema::list(&schema["anyOf"]).iter().chain([schema]);
        let takes_files = alternatives
            .flat_map(|one| [one, &one["items"]])
            .any(schema::is_file);
        if let Some(style) = self.style(field).filter(|_| !takes_files) {
            let pairs = style.unescaped().pairs(field, value).into_iter();
            return Ok(pairs
                .map(|(name, value)| (name, text(value, None)))
                .collect());
        }
        let each = items(value).map(|item| {
            let mut part = text(
                to_text(item),
                item.is_object().then(|| "application/json".into()),
            );
            part.media = declared.clone().or(part.media);
            if takes_files {
                part = File::of(item).map_err(|why| format!("`{field}`: {why}"))?;
                part.name.get_or_insert_with(|| field.to_owned());
                part.media = part.media.or(declared.clone()).or(Some(BYTES.into()));
            }
            Ok((field.to_owned(), part))
        });
        each.collect()
    }
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    let all = value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice);
    all.iter().filter(|item| !item.is_null())
}

/// As browsers do, so that a name cannot end its header.
fn quoted(text: &str) -> String {
    text.replace('"', "%22")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}
