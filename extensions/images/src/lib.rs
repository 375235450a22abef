//! Scales each image as it enters a session, in a message or a result, so that no model refuses it.
//!
//! ```
//! let agent = tenon_core::Agent::builder("helper").with(tenon_images::Images::default());
//! ```

pub mod bundled;
mod scale;

use schemars::JsonSchema;
use serde::Deserialize;
use tenon_core::{
    BoxError, ConfigError, Extension, Hook, Installer, Part,
    point::{Input, InputReply, ToolOutput, ToolOutputReply},
};
use tenon_kit::budget::ScalesImages;

/// Before truncation, which would leave a large image out.
const PRIORITY: i32 = 900;

/// The extension `images`. The defaults suit every provider, also in a request with many images.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Images {
    /// The most pixels along an image's longer side.
    #[schemars(extend("x-zh" = "图片长边的最大像素数。"))]
    max_side: u32,
    /// The most bytes of one image.
    #[schemars(extend("x-zh" = "单张图片的最大字节数。"))]
    max_bytes: usize,
}

impl Default for Images {
    fn default() -> Self {
        Self {
            max_side: 2000,
            max_bytes: 1_500_000,
        }
    }
}

impl Extension for Images {
    fn name(&self) -> &str {
        "images"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let limits: Self = ext.config()?;
        if limits.max_side < 100 {
            return Err(ConfigError::new(["max_side"], "must be at least 100").into());
        }
        if limits.max_bytes < 50_000 {
            return Err(ConfigError::new(["max_bytes"], "must be at least 50000").into());
        }
        let hook = Hook::new().priority(PRIORITY);
        ext.provide(ScalesImages)
            .on_with(hook, async move |input: &Input| {
                Ok(limits
                    .fit(&input.attachments)
                    .await?
                    .map(InputReply::attachments))
            })
            .on_with(
                hook.allow_progress().guards_nothing(),
                async move |output: &ToolOutput| {
                    Ok(limits
                        .fit(output.content.parts())
                        .await?
                        .map(ToolOutputReply::content))
                },
            );
        Ok(())
    }
}

impl Images {
    /// `None` if the parts fit as they are.
    async fn fit(self, parts: &[Part]) -> Result<Option<Vec<Part>>, BoxError> {
        if !parts.iter().any(|part| matches!(part, Part::Image(_))) {
            return Ok(None);
        }
        let given = parts.to_vec();
        let fit_one = move |part| match &part {
            Part::Image(image) => scale::fit(image, self).unwrap_or_else(|| vec![part]),
            _ => vec![part],
        };
        let work = move || given.into_iter().flat_map(fit_one).collect::<Vec<_>>();
        let fitted = tokio::task::spawn_blocking(work).await?;
        Ok(Some(fitted).filter(|fitted| fitted != parts))
    }
}
