// Expands a word such as `:review` at the start of a message. The rest of the message follows it.
//
//   [ext.shorthands.words]
//   zh = "Translate into Chinese:"

const WORDS = #{
    review: "Review this for bugs, worst first, and change nothing:",
    explain: "Explain this to somebody who is new to the project:",
} + config(#{ words: #{} }).words;

on("input", |message| {
    let found = message.text.regex_captures(`(?s)^:(\w+)(\s.*|$)`);
    if found != () && found[1] in WORDS { #{ text: WORDS[found[1]] + found[2] } }
});
