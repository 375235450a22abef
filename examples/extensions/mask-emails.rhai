// Masks e-mail addresses in the model's text as it streams, before the screen or the journal has them.
// An address may be split between pieces, so a last word that could still become one is held back.

const ADDRESS = `[A-Za-z0-9._%+-]+@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+`;
const UNFINISHED = `[A-Za-z0-9._%+@-]{1,254}$`;

on("chunk", |piece| {
    let hold = if piece.done { "" } else { piece.text.regex_find(UNFINISHED) ?? "" };
    let text = piece.text.sub_string(0, piece.text.len() - hold.len()).regex_replace(ADDRESS, "[e-mail]");
    if text != piece.text { #{ text: text, hold: hold } }
});
