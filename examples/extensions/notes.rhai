// A tool with which the model keeps notes about a user. They come back in each of that user's runs.
// The command `/forget` drops them.

const MOST = 50;
const NOTE = #{
    type: "object",
    properties: #{ note: #{ type: "string", minLength: 1, maxLength: 300 } },
    required: ["note"],
};

tool("remember", "Keeps a lasting fact about the user, such as a preference.", NOTE, |args| {
    state_update("user", "notes", |notes| {
        let all = (notes ?? []).filter(|note| note != args.note) + [args.note];
        all.extract(-MOST)
    });
    "Noted."
});

on("context", |step| {
    let notes = if step.first { state_get("user", "notes") };
    if notes != () { #{ attach: notes.reduce(|text, note| text + "\n- " + note, "Your notes about this user:") } }
});

command("forget", "Drop the model's notes about you", || {
    state_remove("user", "notes");
    "Forgotten."
});
