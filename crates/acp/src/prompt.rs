//! The editor's blocks of content as one message.

use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource as Resource};
use base64::{Engine, prelude::BASE64_STANDARD};
use tenon_agent::{Image, Part, Run, UserMessage};
use tenon_kit::point::MayRead;
use url::Url;

/// Above this, a file is not compared with what the editor sent of it.
const LARGEST_COMPARED: u64 = 16 << 20;

/// A saved file becomes `@path`, so that it is read through the guards as in the terminal. What
/// only the editor has, such as a selection, is attached. `run` is asked what may be read.
pub(crate) async fn message(blocks: Vec<ContentBlock>, run: &Run) -> Result<UserMessage, String> {
    let mut message = UserMessage::new("");
    for block in blocks {
        match block {
            ContentBlock::Text(text) => message.text += &text.text,
            ContentBlock::Image(image) => message.attachments.push(picture(&image.data)?),
            ContentBlock::ResourceLink(link) => mention(&mut message, &link.uri, run),
            ContentBlock::Resource(embedded) => match embedded.resource {
                Resource::TextResourceContents(it) => {
                    embed(&mut message, &it.uri, &it.text, run).await
                }
                Resource::BlobResourceContents(it) => match picture(&it.blob) {
                    Ok(image) => message.attachments.push(image),
                    Err(_) if file_of(&it.uri).is_some() => mention(&mut message, &it.uri, run),
                    Err(why) => return Err(why),
                },
                _ => return Err("this kind of resource is not supported".into()),
            },
            _ => return Err("a prompt may have text, images and resources, but no audio".into()),
        }
    }
    message.text = message.text.trim().to_owned();
    if message.text.is_empty() && message.attachments.is_empty() {
        return Err("the prompt is empty".into());
    }
    Ok(message)
}

fn picture(base64: &str) -> Result<Part, String> {
    let bytes = BASE64_STANDARD.decode(base64.trim());
    let bytes = bytes.map_err(|error| format!("an attachment is not valid base64: {error}"))?;
    let media_type = Image::media_type_of(&bytes);
    let media_type = media_type.ok_or("an attachment is not a PNG, JPEG, GIF or WebP image")?;
    Ok(Image::new(media_type, &bytes).into())
}

/// The path, and any fragment, such as the lines `L3:9`.
fn file_of(uri: &str) -> Option<(PathBuf, Option<String>)> {
    let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?;
    let path = url.to_file_path().ok()?;
    Some((
        path.canonicalize().unwrap_or(path),
        url.fragment().map(str::to_owned),
    ))
}

fn name_of(path: &Path, run: &Run) -> String {
    let inside = path.strip_prefix(run.folder()).ok();
    let short = inside.filter(|inside| !inside.as_os_str().is_empty());
    short.unwrap_or(path).to_string_lossy().into_owned()
}

fn mention(message: &mut UserMessage, uri: &str, run: &Run) {
    let Some((path, lines)) = file_of(uri) else {
        return add_word(message, uri);
    };
    let name = name_of(&path, run);
    // A quote in the name could end the mention, and begin one of another file.
    if name.contains(['"', '\n']) {
        return add_word(message, &format!("{name:?}").replace('@', "\\u{40}"));
    }
    add_word(message, &format!("@\"{name}\""));
    if let Some(lines) = lines {
        add_word(message, &format!("({lines})"));
    }
}

fn add_word(message: &mut UserMessage, word: &str) {
    let gap = if message.text.ends_with(char::is_whitespace) {
        ""
    } else {
        " "
    };
    message.text += &format!("{gap}{word} ");
}

async fn embed(message: &mut UserMessage, uri: &str, text: &str, run: &Run) {
    let mut source = uri.to_owned();
    if let Some((path, lines)) = file_of(uri) {
        let saved = tenon_text::read_up_to(&path, LARGEST_COMPARED);
        let is_saved =
            saved.is_ok_and(|saved| tenon_text::unix_lines(&saved) == tenon_text::unix_lines(text));
        let is_hidden = run.is_hooked::<MayRead>()
            && !matches!(
                run.dispatch(&mut MayRead::new(&path, "read_file")).await,
                Ok(None)
            );
        // The mention of a hidden file says why it is not attached.
        if is_saved || is_hidden {
            return mention(message, uri, run);
        }
        source = name_of(&path, run) + &lines.map(|lines| format!("#{lines}")).unwrap_or_default();
    }
    let text = format!(
        "\n\n<context from={source:?}>\n{}\n</context>",
        text.trim_end()
    );
    message.attachments.push(Part::text(text));
}
