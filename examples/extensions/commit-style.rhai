// Hooks the point that commit.rhai defines: keeps a subject short, and takes off its full stop.

const SETTINGS = config(#{ longest: 72 });

on("commit_message", |draft| {
    let message = draft.message.regex_replace(`\A([^\n]*[^\n.。])[.。](\n|\z)`, "$1$2");
    if message.split("\n")[0].len() > SETTINGS.longest {
        #{ veto: `keep the subject within ${SETTINGS.longest} characters` }
    } else if message != draft.message {
        #{ message: message }
    }
});
