//! Files that are huge, or never end.

use std::{
    fs::{self, File},
    os::unix::fs::symlink,
    path::Path,
};

use super::*;

/// It takes no room on the disk.
fn huge(path: &Path) {
    put(path, "");
    File::create(path).unwrap().set_len(8 << 30).unwrap();
}

/// Calls `check` with each of a pipe, a device and a huge file at `path`, and what is wrong with it.
fn with_each_at(path: &Path, too_large: &str, check: impl Fn(&str)) {
    huge(path);
    check(too_large);
    fs::remove_file(path).unwrap();
    ran(Command::new("mkfifo").arg(path)).exits(0);
    check("not a regular file");
    fs::remove_file(path).unwrap();
    symlink("/dev/zero", path).unwrap();
    check("not a regular file");
    fs::remove_file(path).unwrap();
}

#[test]
fn one_that_sets_the_agent_up_stops_the_start() {
    let sandbox = answering();
    let own = [
        "config.toml",
        "extensions/a.rhai",
        "extensions/b/extension.toml",
    ];
    let projects = [".tenon/config.toml", ".mcp.json", ".claude/settings.json"];
    let own = own.map(|name| (sandbox.home.join(name), name));
    for (path, name) in own
        .into_iter()
        .chain(projects.map(|n| (sandbox.work.join(n), n)))
    {
        with_each_at(&path, "larger than 4 MB", |why| {
            sandbox.capped(&RUN).refuses(&[name, why]);
        });
        sandbox.configure("");
        _ = fs::remove_dir(path.parent().unwrap());
    }
    with_each_at(&sandbox.work.join("a.yaml"), "larger than", |why| {
        let ran = sandbox.capped(&["run", "--agent", "a.yaml", "Go."]);
        ran.refuses(&["a.yaml", why]);
    });
    sandbox.configure("[ext.openapi.apis.a]\nspec = \"spec.yaml\"");
    with_each_at(&sandbox.home.join("spec.yaml"), "limit of 64 MB", |why| {
        sandbox.capped(&RUN).refuses(&["spec.yaml", why]);
    });
    huge(&sandbox.work.join(".tenon/extensions/c/program"));
    sandbox
        .capped(&["trust"])
        .refuses(&["program", "larger than 2 GB"]);
    assert_eq!(sandbox.server.request_count(), 0);
}

#[test]
fn one_that_only_informs_the_agent_is_named_and_skipped() {
    let sandbox = answering();
    sandbox.configure(&format!("{WIKI}\n{RAG}\n[ext.memory]\nevery = 0"));
    let files = [
        (sandbox.work.join(".agents/skills/a/SKILL.md"), "1 MB"),
        (sandbox.work.join("wiki/page.md"), "4 MB"),
        (sandbox.work.join("docs/source.md"), "64 MB"),
        (sandbox.home.join("memory/local/SKILL.md"), "64 MB"),
    ];
    files.iter().for_each(|(path, _)| huge(path));
    File::create(&files[1].0).unwrap().set_len(5 << 20).unwrap();
    let warned = sandbox.capped(&RUN).exits(0).stderr;
    for (path, _) in &files {
        fs::remove_file(path).unwrap();
        ran(Command::new("mkfifo").arg(path)).exits(0);
    }
    let of_pipes = sandbox.capped(&RUN).exits(0).stderr;
    for (path, limit) in &files {
        let name: std::path::PathBuf = path.iter().skip(path.iter().count() - 2).collect();
        let says = |text: &str, why: &str| text.contains(&format!("{}: {why}", name.display()));
        assert!(
            says(&warned, &format!("it is larger than {limit}")),
            "{warned}"
        );
        assert!(says(&of_pipes, "it is not a"), "{of_pipes}");
    }
}

#[test]
fn a_wiki_page_that_is_too_large_is_neither_read_nor_written() {
    let write = |page: &str, content: String| json!({ "page": page, "content": content });
    let calls = Reply::call("wiki_write", write("old", "x".into()))
        .and_call("wiki_write", write("new", "x".repeat(5 << 20)));
    let sandbox = Sandbox::new([calls, Reply::text("Done.")]);
    sandbox.configure(WIKI);
    huge(&sandbox.work.join("wiki/old.md"));
    sandbox.capped(&RUN).exits(0);
    let refusals =
        ["old", "new"].map(|n| format!("Error: cannot write `{n}.md`: it is larger than 4 MB"));
    assert_eq!(sandbox.results(), refusals);
}

#[test]
fn an_ignore_file_that_cannot_be_read_keeps_its_folder_out_of_a_search() {
    let sandbox = answering();
    sandbox.configure(RAG);
    sandbox.write("docs/a.md", "Quinces.");
    sandbox.write("docs/inner/b.md", "Quinces.");
    let grep = ["tool", "call", "grep", r#"{"pattern": "Quinces"}"#];
    for (name, is_inner) in [("docs/inner/.gitignore", true), (".ignore", false)] {
        with_each_at(&sandbox.work.join(name), "larger than 4 MB", |why| {
            let found = sandbox.capped(&grep).stdout;
            assert!(found.contains(why) && !found.contains("b.md"), "{found}");
            assert_eq!(found.contains("a.md"), is_inner, "{found}");
            let indexed = sandbox.capped(&["rag", "index", "--json"]).json();
            assert!(indexed.to_string().contains(why), "{indexed}");
            assert_eq!(indexed["files"], u8::from(is_inner), "{indexed}");
        });
    }
}

#[test]
fn endless_input_and_instructions_are_not_read_to_their_end() {
    let sandbox = answering();
    let zeros = File::open("/dev/zero").unwrap();
    ran(cap(sandbox.command(&RUN).stdin(zeros))).refuses(&["piped input", "larger than 16 MB"]);

    sandbox.write("AGENTS.md", "Be brief.\n".repeat(10_000));
    let file = File::options()
        .write(true)
        .open(sandbox.work.join("AGENTS.md"));
    file.unwrap().set_len(8 << 30).unwrap();
    sandbox.capped(&RUN).exits(0);
    let request = sandbox.server.requests().pop().unwrap().body.to_string();
    assert!((3000..3300).contains(&request.matches("Be brief.").count()));
}
