//! One size budget for every tool's result.

mod cut;
mod find;
mod folder;
mod spill;

use std::{path::PathBuf, sync::Arc};

use schemars::JsonSchema;
use serde::Deserialize;
use tenon_core::{
    BoxError, ConfigError, Extension, Hook, Installer, Part, Run,
    point::{ToolOutput, ToolOutputReply},
};
use tenon_kit::budget::KeepsResults;

pub(crate) use spill::READ_RESULT;
use spill::Spill;

/// Last of all, so that a secret is never cut before it is recognised.
const PRIORITY: i32 = 1000;
/// A smaller limit would leave no room for text beside the notes.
const MIN_BYTES: usize = 1000;

/// Cuts an over-long result down to its head and tail, and says how to get the rest.
///
/// ```
/// use tenon_standard::Truncate;
///
/// let agent = tenon_core::Agent::builder("helper")
///     .with(Truncate::default().max_bytes(20_000).spill_to("results"));
/// ```
#[derive(Debug, Clone)]
pub struct Truncate {
    max_bytes: usize,
    max_images: usize,
    max_image_bytes: usize,
    folder: Option<PathBuf>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// The most bytes of text in one result.
    #[schemars(extend("x-zh" = "单个结果中文本的最大字节数。"))]
    max_bytes: Option<usize>,
    /// The most images in one result.
    #[schemars(extend("x-zh" = "单个结果中图片的最大数量。"))]
    max_images: Option<usize>,
    /// The most bytes of those together.
    #[schemars(extend("x-zh" = "这些图片合计的最大字节数。"))]
    max_image_bytes: Option<usize>,
    /// Whether whole results are kept, for `read_result`.
    #[schemars(extend("x-zh" = "是否保留完整结果，供 read_result 读取。"))]
    spill: Option<bool>,
}

impl Default for Truncate {
    fn default() -> Self {
        Self {
            max_bytes: 50_000,
            max_images: 8,
            max_image_bytes: 5_000_000,
            folder: None,
        }
    }
}

impl Truncate {
    /// The name of its tool.
    pub const TOOL: &str = READ_RESULT;

    /// The most text in a result, its notes included: 50,000 bytes.
    pub fn max_bytes(self, max_bytes: usize) -> Self {
        Self { max_bytes, ..self }
    }

    /// The most images in a result, and their most bytes together, in base64: 8 and 5,000,000.
    pub fn max_images(mut self, count: usize, bytes: usize) -> Self {
        self.max_images = count;
        self.max_image_bytes = bytes;
        self
    }

    /// Keeps the whole text of each cut result in `folder`, for the model to read with the tool
    /// `read_result`. The folder is made when it is first needed.
    pub fn spill_to(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = Some(folder.into());
        self
    }

    async fn bound(
        &self,
        output: &ToolOutput,
        spill: Option<&Spill>,
        run: &Run,
    ) -> Option<ToolOutputReply> {
        let (images, left_out) = self.images_that_fit(output.content.parts());
        let text = output.content.text();
        if left_out == 0 && text.len() <= self.max_bytes {
            return None;
        }
        let about_images = match left_out {
            0 => String::new(),
            _ => format!(
                "\n[{left_out} image(s) left out: a result holds at most {}, of {} bytes together \
                 in base64. Ask for fewer or smaller ones.]",
                self.max_images, self.max_image_bytes
            ),
        };
        let room = self.max_bytes - about_images.len();
        let kept = match spill {
            _ if text.len() <= room => text.into_owned(),
            Some(spill) => cut::head_and_tail(&text, room, spill.keep(&text, run).await.as_deref()),
            None => cut::head_and_tail(&text, room, None),
        };
        let parts = [Part::text(kept + &about_images)].into_iter();
        let parts: Vec<_> = parts.chain(images.into_iter().cloned()).collect();
        Some(ToolOutputReply::content(parts))
    }

    /// The images within the limits, and how many others there are.
    fn images_that_fit<'a>(&self, parts: &'a [Part]) -> (Vec<&'a Part>, usize) {
        let mut kept = Vec::new();
        let mut left_out = 0;
        let mut room = self.max_image_bytes;
        for part in parts {
            let Part::Image(image) = part else { continue };
            if kept.len() < self.max_images && image.data.len() <= room {
                room -= image.data.len();
                kept.push(part);
            } else {
                left_out += 1;
            }
        }
        (kept, left_out)
    }
}

impl Extension for Truncate {
    fn name(&self) -> &str {
        "truncate"
    }

    fn install(mut self, ext: &mut Installer) -> Result<(), BoxError> {
        let config: Config = ext.config()?;
        self.max_bytes = config.max_bytes.unwrap_or(self.max_bytes);
        self.max_images = config.max_images.unwrap_or(self.max_images);
        self.max_image_bytes = config.max_image_bytes.unwrap_or(self.max_image_bytes);
        if self.max_bytes < MIN_BYTES {
            let why = format!("must be at least {MIN_BYTES}");
            return Err(ConfigError::new(["max_bytes"], why).into());
        }
        let folder = self.folder.take().filter(|_| config.spill != Some(false));
        let spill = folder.map(|folder| Arc::new(Spill::new(folder, self.max_bytes)));
        if let Some(spill) = &spill {
            ext.shared_tool(spill.clone());
            ext.provide(KeepsResults);
            let spill = spill.clone();
            ext.on_session_delete(move |session| spill.clone().remove_session(session));
        }
        let hook = Hook::new().always().priority(PRIORITY);
        ext.on_with(
            hook.allow_progress().guards_nothing(),
            async move |output: &ToolOutput, run: Run| {
                Ok(self.bound(output, spill.as_deref(), &run).await)
            },
        );
        Ok(())
    }
}
