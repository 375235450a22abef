//! Shows calls: what each acts on, its diff, its progress and its result.

use std::time::{Duration, Instant};

use agent_client_protocol::v1::schema::{
    ContentBlock, ImageContent, SessionUpdate, ToolCall, ToolCallContent, ToolCallLocation,
    ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields, ToolKind as Icon,
};
use serde_json::Value;
use tenon_agent::{Part, Returns, ToolKind, ToolProfile, ToolResult};
use tenon_text::one_line;

use crate::{diff::Preview, editor::Editor, markdown::fenced};

/// An update replaces all of a call's content, so progress is sent as a short tail, and seldom.
const PROGRESS_BYTES: usize = 8 << 10;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// A call that the editor shows, and that has no result yet.
#[derive(Default)]
pub(crate) struct OpenCall {
    preview: Vec<ToolCallContent>,
    progress: String,
    /// When the progress that the editor has not seen yet is to be sent.
    progress_due: Option<Instant>,
}

fn icon(profile: &ToolProfile) -> Icon {
    match (profile.kind, profile.returns) {
        (ToolKind::WritesFiles, _) => Icon::Edit,
        (ToolKind::RunsCommands, _) => Icon::Execute,
        // Clients may approve a read or a search unasked, so nothing that reaches outside is one.
        (ToolKind::ReachesOutside, Some(_)) => Icon::Fetch,
        (ToolKind::ReadsFiles, Some(Returns::Matches)) => Icon::Search,
        (ToolKind::ReadsFiles, _) => Icon::Read,
        _ => Icon::Other,
    }
}

impl Editor {
    pub fn describe_call(&self, id: &str, name: &str, args: &Value) -> ToolCall {
        let profile = self.agent().and_then(|agent| agent.tool_profile(name));
        let profile = profile.unwrap_or_default();
        let summary = profile.summarize(args).unwrap_or_default();
        let title = match profile.kind {
            // Editors show the title of this kind as a command line.
            ToolKind::RunsCommands if !summary.is_empty() => summary,
            _ => format!("{} {summary}", profile.title.as_deref().unwrap_or(name)),
        };
        let is_about_files = matches!(profile.kind, ToolKind::ReadsFiles | ToolKind::WritesFiles);
        let line = args["offset"]
            .as_u64()
            .and_then(|line| u32::try_from(line).ok());
        let path = args["path"].as_str().filter(|_| is_about_files);
        let location = path.map(|path| ToolCallLocation::new(self.folder.join(path)).line(line));
        ToolCall::new(id.to_owned(), one_line(&title, 500))
            .name(name.to_owned())
            .kind(icon(&profile))
            .status(ToolCallStatus::InProgress)
            .locations(Vec::from_iter(location))
            .raw_input(args.clone())
    }

    /// Says whether it is new. A call is announced again when its run goes on.
    pub fn open_call(&self, call: ToolCall) -> bool {
        let id = call.tool_call_id.to_string();
        let is_new = self.calls.lock().insert(id, OpenCall::default()).is_none();
        self.send(if is_new {
            SessionUpdate::ToolCall(call)
        } else {
            SessionUpdate::ToolCallUpdate(call.into())
        });
        is_new
    }

    pub fn update_call(&self, id: &str, fields: ToolCallUpdateFields) {
        let update = ToolCallUpdate::new(id.to_owned(), fields);
        self.send(SessionUpdate::ToolCallUpdate(update));
    }

    pub fn show_preview(&self, id: &str, text: &str) {
        let Preview { content, locations } = Preview::parse(text, &self.folder);
        if let Some(call) = self.calls.lock().get_mut(id) {
            call.preview.clone_from(&content);
            let locations = Some(locations).filter(|locations| !locations.is_empty());
            self.update_call(
                id,
                ToolCallUpdateFields::new()
                    .content(content)
                    .locations(locations),
            );
        }
    }

    pub fn add_progress(&self, id: &str, text: &str) {
        if let Some(call) = self.calls.lock().get_mut(id) {
            call.progress += text;
            let excess = call.progress.len().saturating_sub(PROGRESS_BYTES);
            call.progress
                .drain(..call.progress.ceil_char_boundary(excess));
            call.progress_due
                .get_or_insert_with(|| Instant::now() + PROGRESS_INTERVAL);
        }
    }

    /// Sends the progress that is due, and says when more will be.
    pub fn send_progress(&self) -> Option<Instant> {
        let mut calls = self.calls.lock();
        for (id, call) in calls.iter_mut() {
            if call
                .progress_due
                .take_if(|due| *due <= Instant::now())
                .is_some()
            {
                let mut content = call.preview.clone();
                content.push(fenced(&call.progress).into());
                self.update_call(id, ToolCallUpdateFields::new().content(content));
            }
        }
        calls.values().filter_map(|call| call.progress_due).min()
    }

    pub fn show_result(&self, result: &ToolResult) {
        let open = self.calls.lock().remove(&result.id);
        let Some(OpenCall { mut preview, .. }) = open else {
            return;
        };
        let mut status = ToolCallStatus::Completed;
        if result.is_error {
            status = ToolCallStatus::Failed;
            preview.clear();
        }
        let parts = result.content.parts().iter().filter_map(|part| match part {
            Part::Text { text } => Some(fenced(text).into()),
            other => image(other).map(ToolCallContent::from),
        });
        let content: Vec<_> = preview.into_iter().chain(parts).collect();
        self.update_call(
            &result.id,
            ToolCallUpdateFields::new().status(status).content(content),
        );
    }

    pub fn close_call(&self, id: &str, status: ToolCallStatus) {
        self.calls.lock().remove(id);
        self.update_call(id, ToolCallUpdateFields::new().status(status));
    }

    /// For the calls that will get no result now.
    pub fn close_calls(&self, status: ToolCallStatus) {
        let open = std::mem::take(&mut *self.calls.lock());
        open.keys().for_each(|id| self.close_call(id, status));
    }
}

pub(crate) fn image(part: &Part) -> Option<ContentBlock> {
    let Part::Image(image) = part else {
        return None;
    };
    Some(ContentBlock::Image(ImageContent::new(
        &image.data,
        &image.media_type,
    )))
}
