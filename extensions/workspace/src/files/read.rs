//! `read_file`.

use schemars::JsonSchema;
use serde::Deserialize;
use tenon_core::{Effects, Image, Output, Returns, Run, ToolKind, ToolProfile};
use tenon_kit::{budget::largest_image, secrets::Redactor, small_model};

use super::{
    error_message,
    page::{Page, Source, Window},
    seen::{self, Act},
};
use crate::{
    blocking, missing,
    path::ResolvedPath,
    tool::{Action, Shared},
};

/// More than a page can hold.
const MOST_LINES: u64 = 1 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReadFile {
    path: String,
    /// First line, from 1.
    offset: Option<u64>,
    /// Most lines.
    #[schemars(range(min = 1))]
    limit: Option<u64>,
    /// First byte in that line, from 1.
    column: Option<u64>,
}

impl Action for ReadFile {
    const NAME: &'static str = "read_file";
    const DESCRIPTION: &'static str = "Read a text file or an image. Also PDFs, Office files and notebooks. Line numbers are not in the file.";

    fn profile() -> ToolProfile {
        ToolProfile::new(ToolKind::ReadsFiles)
            .title("Read file")
            .summary("{path}")
            .returns(Returns::Document)
    }

    async fn effects(self, run: &Run) -> Result<Effects, String> {
        Ok(Effects::default().read(ResolvedPath::for_gates(run, &self.path)?.real))
    }

    async fn execute(self, run: &Run, _: &Shared) -> Result<Output, String> {
        let path = ResolvedPath::for_execution(run, &self.path)?;
        let window = Window {
            line: self.offset.unwrap_or(1).max(1),
            column: self.column.unwrap_or(1).max(1),
            lines: self.limit.unwrap_or(u64::MAX).min(MOST_LINES),
        };
        let reading = blocking::run({
            let run = run.clone();
            let path = path.clone();
            move |stop| {
                let failed = |error| error_message(&path, "read", &error);
                let source = Source::open(&path.real).map_err(failed)?;
                let revision = source.revision();
                let output = match source.page(&window, largest_image(&run), stop) {
                    Ok(Page::Text(text)) if may_number(&run, &text.body) => text.numbered().into(),
                    Ok(Page::Text(text) | Page::Document(text)) => text.plain().into(),
                    Ok(Page::Image(media_type, bytes)) => Image::new(media_type, &bytes).into(),
                    Err(error) => return Err(failed(error)),
                };
                Ok((output, revision))
            }
        });
        match reading.await {
            Ok((output, revision)) => {
                seen::note(run, &path.real, revision, Act::Read(window));
                Ok(output)
            }
            Err(why) => Err(why + &missing::hint(run, &path, Self::NAME).await),
        }
    }
}

/// Scripts and people get the text as it is. So does a redactor that numbers could keep from
/// matching a secret which starts a line, or has several.
fn may_number(run: &Run, text: &str) -> bool {
    let redactor = run.host().service::<Redactor>();
    let may_have_other_redactor = run.outermost().parent().is_some();
    seen::is_models_call(run)
        && !small_model::serves(run)
        && !may_have_other_redactor
        && redactor.is_none_or(|it| !it.needs_whole_lines(text, run))
}
