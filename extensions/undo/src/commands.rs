//! `/undo`, `/rewind` and `/diff`.

use tenon_core::{BoxError, Installer, Run};
use tenon_kit::serving::{ADMIN, CommandAudience, is_served};
use tenon_text::one_line;

use crate::{Checkpoints, Report, Request, Rewound, UndoError, earlier_messages};

const REWIND_USAGE: &str = "use /rewind NUMBER, and then `files`, `conversation` or `both`";

pub(crate) fn install(ext: &mut Installer, checkpoints: &Checkpoints) {
    ext.contribute(CommandAudience::Admins);
    let it = checkpoints.clone();
    let description = "Take back the last run's changes to the files, or the last undo";
    ext.command("undo", description, async move |line: String, run: Run| {
        reply(undo(&it, &line, &run).await)
    });
    let it = checkpoints.clone();
    let description = "Go back to an earlier message: the files, the conversation or both";
    ext.command(
        "rewind",
        description,
        async move |line: String, run: Run| reply(rewind(&it, &line, &run).await),
    );
    let it = checkpoints.clone();
    let description = "Show what the last run changed, or all since a message";
    ext.command("diff", description, async move |line: String, run: Run| {
        reply(diff(&it, &line, &run).await)
    });
}

fn reply(text: Result<String, UndoError>) -> Result<String, BoxError> {
    match text {
        Err(UndoError::Nothing(text)) => Ok(text),
        text => Ok(text?),
    }
}

async fn undo(checkpoints: &Checkpoints, line: &str, run: &Run) -> Result<String, UndoError> {
    check_user(run)?;
    let force = match line.trim() {
        "" => false,
        "force" => true,
        _ => return Err(UndoError::Invalid("/undo takes nothing, or `force`".into())),
    };
    let request = Request::latest().force(force);
    Ok(with_advice(&checkpoints.undo_held(run, request).await?))
}

async fn rewind(checkpoints: &Checkpoints, line: &str, run: &Run) -> Result<String, UndoError> {
    check_user(run)?;
    if !line.trim().is_empty() {
        let report = checkpoints.undo_held(run, parse_rewind(line)?).await?;
        return Ok(with_advice(&report));
    }
    let entries = checkpoints.session(run.session())?.entries().await?;
    let messages = earlier_messages(&entries).into_iter();
    let lines = messages.map(|it| format!("{:>3}  {}\n", it.number, one_line(&it.text, 100)));
    let list: String = lines.collect();
    Ok(format!("{list}To go back, {REWIND_USAGE}."))
}

async fn diff(checkpoints: &Checkpoints, line: &str, run: &Run) -> Result<String, UndoError> {
    check_user(run)?;
    let session = checkpoints.session(run.session())?;
    let changes = checkpoints.changes(&session, parse_since(line)?, true);
    Ok(changes.await?.to_string().trim_end().to_owned())
}

/// A server's files are its admins', as are the routes.
fn check_user(run: &Run) -> Result<(), UndoError> {
    if is_served(run.options()) && !run.user().has_role(ADMIN) {
        return Err(UndoError::Invalid("that is for admins only".into()));
    }
    Ok(())
}

/// Reads what follows `/rewind`: a message's number, what to take back, and perhaps `force`.
pub fn parse_rewind(line: &str) -> Result<Request, UndoError> {
    let usage = || UndoError::Invalid(REWIND_USAGE.into());
    let words: Vec<_> = line.split_whitespace().collect();
    let (number, what, force) = match words[..] {
        [number, what] => (number, what, false),
        [number, what, "force"] => (number, what, true),
        _ => return Err(usage()),
    };
    let rewound = match what {
        "files" => Rewound::Files,
        "conversation" => Rewound::Conversation,
        "both" => Rewound::Both,
        _ => return Err(usage()),
    };
    let number = number.parse().map_err(|_| usage())?;
    Ok(Request::rewind(number, rewound).force(force))
}

/// Reads what follows `/diff`: nothing, `all`, or the number of the message to begin with.
pub fn parse_since(line: &str) -> Result<Option<usize>, UndoError> {
    let usage = "/diff takes nothing, `all`, or the number of a message, which /rewind lists";
    match line.trim() {
        "" => Ok(None),
        "all" => Ok(Some(1)),
        number => match number.parse() {
            Ok(number) => Ok(Some(number)),
            Err(_) => Err(UndoError::Invalid(usage.into())),
        },
    }
}

/// The report, and the slash commands that the user may want next.
pub fn with_advice(report: &Report) -> String {
    let mut text = report.to_string();
    if let Some(number) = report.force_from {
        text += &format!("\nTo take back what was left too: /rewind {number} files force");
    }
    if report.changed_files() {
        text += "\nTo reverse this: /undo";
    }
    text
}
