//! Shows a stored session again.

use agent_client_protocol::v1::schema::{ContentChunk, SessionUpdate, ToolCallStatus};
use tenon_agent::{Error, Message, Part, Role, Session, journal::Record, standard::Plan};

use crate::{calls::image, editor::Editor, turn::withholds_text};

/// From the journal and not the history, so that what was compacted is there too.
pub(crate) async fn replay(editor: &Editor, session: &Session) -> Result<(), Error> {
    let withholds_text = withholds_text(session.agent());
    let show = |message: &Message| show_message(editor, message, withholds_text);
    for entry in session.entries().await? {
        match &entry.record {
            Record::Message { message, .. } | Record::Step { message, .. } => show(message),
            Record::Fork { messages, .. } => messages.iter().for_each(show),
            Record::CallStarted {
                call,
                preview: Some(preview),
                ..
            } => editor.show_preview(call, preview),
            Record::CallResult { result, .. } => editor.show_result(result),
            Record::RunEnd(end) if withholds_text && !end.text.is_empty() => editor.say(&end.text),
            _ => {}
        }
    }
    editor.close_calls(ToolCallStatus::Pending);
    let plan = Plan::of(session).await?;
    if !plan.is_empty() {
        editor.show_plan(&plan);
    }
    Ok(())
}

fn show_message(editor: &Editor, message: &Message, withholds_text: bool) {
    if message.role() == Role::User {
        // The texts after the first are attached files.
        let typed = message.parts().first().and_then(|part| match part {
            Part::Text { text } => Some(text.into()),
            _ => None,
        });
        let blocks = typed
            .into_iter()
            .chain(message.parts().iter().filter_map(image));
        for block in blocks.filter(|_| message.extension().is_none()) {
            editor.send(SessionUpdate::UserMessageChunk(ContentChunk::new(block)));
        }
        return;
    }
    for part in message.parts() {
        match part {
            Part::Text { text } if !withholds_text => editor.say(text),
            Part::Thinking { text, .. } if !withholds_text => editor.think(text),
            Part::Call(call) => {
                _ = editor.open_call(editor.describe_call(&call.id, &call.name, &call.args))
            }
            Part::Result(result) => editor.show_result(result),
            _ => {}
        }
    }
}
