// Keeps tools from changing some files, and from reading others.
//
//   [ext.protect-paths]
//   no_write = ["*.lock", "db/migrations"]
//   no_read = [".env*", "*.pem"]
//
// A pattern matches at any depth, and covers all that is in a folder. Calls are judged by their
// `effects`, so this holds for any tool that declares its paths, through links and `..` too. A shell
// line declares none: for those, add rules under [ext.permissions].

const SETTINGS = config(#{ no_write: ["*.lock"], no_read: [".env*", "*.pem"] });

fn is_among(path, patterns, folder) {
    if path.starts_with(folder + "/") { path = path.sub_string(folder.len()); }
    patterns.some(|pattern| {
        let name = regex_escape(pattern.regex_replace(`^\.?/|/$`, "")).replace(`\*`, "[^/]*");
        path.regex_match(`(?i)/${name}(/|$)`)
    })
}

on("tool_gate", |call| {
    for path in call.effects.reads + call.effects.writes {
        if is_among(path, SETTINGS.no_read, call.run.folder) { return #{ deny: `${path} is private` }; }
    }
    for path in call.effects.writes {
        if is_among(path, SETTINGS.no_write, call.run.folder) { return #{ deny: `${path} is read-only` }; }
    }
});

// A search of a folder reaches files that its call does not name.
on("may_read", |file| if is_among(file.path, SETTINGS.no_read, file.run.folder) { #{ deny: "it is private" } });
