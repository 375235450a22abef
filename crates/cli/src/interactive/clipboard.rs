//! The system's clipboard, through the programs that desktops have for it.

use std::{
    io::{self, Write},
    process::{Command, Stdio},
    time::Duration,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use tempfile::NamedTempFile;
use tenon_agent::Image;
use tenon_kit::shell::output_within;

use crate::terminal::screen;

const LARGEST_IMAGE: u64 = 50_000_000;
/// The program that owns the clipboard may be frozen.
const PATIENCE: Duration = Duration::from_secs(5);
const COPIERS: [&str; 4] = [
    "pbcopy",
    "wl-copy",
    "xclip -selection clipboard",
    "xsel -ib",
];
const IMAGE_READERS: [&str; 2] = [
    "wl-paste --type image/png",
    "xclip -selection clipboard -target image/png -out",
];

fn command(line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap_or_default());
    command
        .args(words)
        .stdin(Stdio::null())
        .stderr(Stdio::null());
    command
}

/// Says whether a program took `text`. The terminal is asked too, which works over SSH, but it
/// does not answer.
pub fn copy(text: &str) -> bool {
    if !screen::is_dumb() {
        screen::write(&format!("\x1b]52;c;{}\x07", STANDARD.encode(text)));
    }
    let copies = |line| -> io::Result<bool> {
        let mut child = command(line)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .spawn()?;
        let written = child
            .stdin
            .take()
            .map(|mut pipe| pipe.write_all(text.as_bytes()));
        Ok(child.wait()?.success() && matches!(written, Some(Ok(()))))
    };
    COPIERS
        .into_iter()
        .any(|line| copies(line).unwrap_or(false))
}

/// The clipboard's image, in a file that only this user can read.
pub fn save_image() -> Result<NamedTempFile, String> {
    let read = |line| output_within(&mut command(line), LARGEST_IMAGE, PATIENCE);
    let found = IMAGE_READERS.into_iter().filter_map(read);
    let mut found = found.chain(std::iter::once_with(mac_image).flatten());
    let none = "the clipboard has no image of up to 50 MB, or wl-paste or xclip is missing: \
                drop the file instead";
    let image = found
        .find(|bytes| Image::media_type_of(bytes).is_some())
        .ok_or(none)?;
    let save = || -> io::Result<_> {
        let mut file = tempfile::Builder::new()
            .prefix("pasted-")
            .suffix(".png")
            .tempfile()?;
        file.write_all(&image)?;
        Ok(file)
    };
    save().map_err(|error| format!("cannot save the clipboard's image: {error}"))
}

/// AppleScript prints the bytes in hexadecimal, as `«data PNGf89504E…»`.
fn mac_image() -> Option<Vec<u8>> {
    let script = ["-e", "the clipboard as «class PNGf»"];
    let printed = output_within(
        command("osascript").args(script),
        2 * LARGEST_IMAGE,
        PATIENCE,
    )?;
    let printed = String::from_utf8_lossy(&printed);
    let (_, data) = printed.split_once("PNGf")?;
    let digits: Vec<_> = data.chars().map_while(|c| c.to_digit(16)).collect();
    let bytes = digits
        .chunks_exact(2)
        .map(|pair| (pair[0] * 16 + pair[1]) as u8);
    Some(bytes.collect())
}
