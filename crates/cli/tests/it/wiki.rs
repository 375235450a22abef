//! The wiki, on a vault as Obsidian writes one.

use crate::support::*;

fn vault(replies: impl IntoIterator<Item = Reply>, more: &str) -> Sandbox {
    let sandbox = Sandbox::new(replies);
    sandbox.configure(&format!(
        "[ext.wiki]\npath = \"vault\"\nembeddings = {{ enabled = false }}\n{more}"
    ));
    let apollo = "\u{feff}---\r\naliases: [Moonshot, 登月]\r\ntags: [project/space]\r\n---\r\n\
                  # Launch\r\nThe launch window opens in March. See [[budget#Fuel|the costs]].\r\n# Crew\r\nThree. ^crew\r\n";
    sandbox.write("vault/Projects/Apollo.md", apollo);
    sandbox.write(
        "vault/Budget.md",
        "Money is tight. #finance\n\n## Fuel\n![[chart.png]]\n",
    );
    sandbox.write(
        "vault/首页.md",
        "从这里开始：[[Moonshot]]、[[Apollo#^crew]] 和 [预算](Budget.md)。\n",
    );
    sandbox.write("vault/files/chart.png", b"\x89PNG");
    sandbox.write("vault/.obsidian/notes.md", "launch [[nowhere]]");
    sandbox
}

fn call(sandbox: &Sandbox, tool: &str, args: Value) -> Ran {
    sandbox.tenon(&["tool", "call", tool, &args.to_string(), "--approve", "all"])
}

fn pages(sandbox: &Sandbox, query: &str) -> Vec<String> {
    let found = call(sandbox, "wiki_search", json!({ "query": query }))
        .exits(0)
        .stdout;
    let sources = found
        .lines()
        .filter_map(|line| line.split_once("] [[")?.1.split_once("]]"));
    sources.map(|(name, _)| name.to_owned()).collect()
}

#[test]
fn the_best_page_and_its_neighbours_reach_the_model_and_an_outside_edit_shows_at_the_next_run() {
    let sandbox = vault([(); 3].map(|()| Reply::text("ok")), "");
    let ask = |message: &str| {
        sandbox.tenon(&["run", "--session", "s", message]).exits(0);
        sandbox.conversation().pop().unwrap().1
    };
    let added = ask("When does the launch window open?");
    for part in [
        "<wiki_pages>",
        "[1] [[Projects/Apollo]]",
        "opens in March",
        "- [[Budget]]: Money is tight.",
        "- [[首页]]: 从这里开始",
    ] {
        assert!(added.contains(part), "{part}: {added}");
    }
    sandbox.write(
        "vault/Projects/Apollo.md",
        "The launch window opens in July.",
    );
    assert!(ask("When does the launch window open?").contains("opens in July"));
    assert_eq!(ask("Who wrote Hamlet?"), "Who wrote Hamlet?");
    let requests = sandbox.server.requests();
    assert!(requests[2].messages().starts_with(requests[0].messages()));
    assert!(
        sandbox
            .tenon(&["explain", "s"])
            .exits(0)
            .stdout
            .contains("Projects/Apollo")
    );
    sandbox.tenon(&["replay", "s"]).exits(0);
}

#[test]
fn a_large_wiki_is_linked_alike_from_what_an_earlier_run_kept_and_edits_show() {
    let sandbox = vault([], "");
    for n in 0..100 {
        sandbox.write(&format!("vault/{n}/index.md"), "Empty.");
    }
    sandbox.write("vault/7/Note.md", "[[index]]");
    let backlinks = |page: &str| {
        let read = call(&sandbox, "wiki_read", json!({ "page": page }));
        read.exits(0).stdout
    };
    assert_eq!(pages(&sandbox, "登月")[0], "Projects/Apollo");
    let index = std::fs::read_dir(sandbox.home.join("cache/index")).unwrap();
    let kept = index.last().unwrap().unwrap().path().join("pages.json");
    assert!(kept.is_file());
    assert_eq!(pages(&sandbox, "tag:finance"), ["Budget"]);
    assert!(backlinks("7/index").contains("[[7/Note]]"));

    sandbox.write("vault/7/Note.md", "[[8/index]]");
    assert!(!backlinks("7/index").contains("[[7/Note]]"));
    put(&kept, "damaged");
    assert!(backlinks("8/index").contains("[[7/Note]]"));
}

#[test]
fn pages_are_found_by_name_alias_tag_and_words() {
    let sandbox = vault([], "");
    assert_eq!(pages(&sandbox, "budget")[0], "Budget");
    assert_eq!(pages(&sandbox, "登月"), ["Projects/Apollo"]);
    assert_eq!(pages(&sandbox, "tag:project"), ["Projects/Apollo"]);
    assert_eq!(pages(&sandbox, "fuel #finance"), ["Budget"]);
    assert_eq!(pages(&sandbox, "从哪里开始"), ["首页"]);
    assert_eq!(pages(&sandbox, "tag:none fuel"), [""; 0]);
}

#[test]
fn a_page_is_read_with_its_backlinks_whole_or_by_section() {
    let sandbox = vault([], "");
    let read = |page: &str| call(&sandbox, "wiki_read", json!({ "page": page }));
    let links = "\n\nLinks to: [[Budget]]\nBacklinks: [[首页]]\n";
    for name in ["apollo", "Projects/Apollo.md", "[[moonshot|x]]"] {
        let page = read(name).exits(0).stdout;
        assert!(
            page.starts_with("[[Projects/Apollo]]\n\n---\naliases") && page.ends_with(links),
            "{page}"
        );
    }
    assert_eq!(
        read("Apollo#crew").exits(0).stdout,
        format!("[[Projects/Apollo]]\n\n# Crew\nThree. ^crew{links}")
    );
    sandbox.write("outside.md", "private");
    for (name, said) in [
        ("Apolo", "nearest name is [[Projects/Apollo]]"),
        ("../outside", "no page"),
        ("chart.png", "attachment"),
    ] {
        assert!(read(name).exits(1).stdout.contains(said), "{name}");
    }
    sandbox.write("vault/Long.md", "a line of some length\n".repeat(2000));
    assert!(read("Long").stdout.contains("Read on with offset 1091."));
}

#[test]
fn a_write_waits_for_approval_with_a_diff_and_is_then_found() {
    let write = Reply::call(
        "wiki_write",
        json!({ "page": "Moonshot", "content": "Lunch is [[Soup]].", "append": true }),
    );
    let sandbox = vault(
        [
            write,
            Reply::call("wiki_search", json!({ "query": "lunch" })),
            Reply::text("ok"),
        ],
        "",
    );
    let before = sandbox.read("vault/Projects/Apollo.md");
    sandbox.tenon(&["run", "Go on."]).exits(3);
    assert_eq!(sandbox.read("vault/Projects/Apollo.md"), before);
    let waiting = sandbox.tenon(&["approvals", "--json"]).json();
    assert!(waiting.to_string().contains("+Lunch is"), "{waiting}");
    sandbox
        .tenon(&["approve", waiting[0]["id"].as_str().unwrap()])
        .exits(0);
    assert_eq!(
        sandbox.read("vault/Projects/Apollo.md"),
        before + "Lunch is [[Soup]].\r\n"
    );
    let results = sandbox.results();
    assert_eq!(
        results[0],
        "Changed `Projects/Apollo.md`. These links lead to no page yet: [[Soup]]."
    );
    assert!(results[1].starts_with("[1] [[Projects/Apollo]]"));
}

#[test]
fn a_write_stays_among_the_wikis_pages() {
    let sandbox = vault([], "");
    sandbox.write("elsewhere/kept.md", "kept");
    std::os::unix::fs::symlink("../elsewhere", sandbox.work.join("vault/door")).unwrap();
    std::os::unix::fs::symlink("../elsewhere/kept.md", sandbox.work.join("vault/kept.md")).unwrap();
    let write = |page: &str| {
        call(
            &sandbox,
            "wiki_write",
            json!({ "page": page, "content": "new" }),
        )
    };
    let absolute = sandbox.work.join("elsewhere/x");
    for page in [
        "../x",
        "door/x",
        "kept",
        ".obsidian/x",
        "a#b",
        "",
        absolute.to_str().unwrap(),
    ] {
        write(page).exits(1);
    }
    call(&sandbox, "wiki_read", json!({ "page": "kept" })).exits(1);
    assert_eq!(
        std::fs::read_dir(sandbox.work.join("elsewhere"))
            .unwrap()
            .count(),
        1
    );
    assert_eq!(sandbox.read("elsewhere/kept.md"), "kept");
    write("会议/v1.2 notes").exits(0);
    assert_eq!(sandbox.read("vault/会议/v1.2 notes.md"), "new");
}

#[test]
fn a_page_that_a_rule_denies_shows_nowhere() {
    let sandbox = vault(
        [Reply::text("ok")],
        "[ext.permissions]\ndeny = [\"read_file(**/Budget.md)\"]",
    );
    sandbox.tenon(&["run", "launch window"]).exits(0);
    let added = sandbox.conversation().pop().unwrap().1;
    assert!(added.contains("March") && !added.contains("tight"));
    assert!(!pages(&sandbox, "Budget").contains(&"Budget".into()));
    call(&sandbox, "wiki_read", json!({ "page": "Budget" })).exits(1);
    call(
        &sandbox,
        "wiki_write",
        json!({ "page": "Budget", "content": "" }),
    )
    .exits(1);
}

#[test]
fn check_lists_broken_links_and_orphans() {
    let sandbox = vault([], "");
    assert_eq!(
        sandbox.tenon(&["wiki", "check"]).exits(0).stdout,
        "vault/首页.md: orphan: no page links to it\n"
    );
    sandbox.write(
        "vault/Draft.md",
        "[[首页]] [[Draft]]\n[[Gone]] `[[code]]`\n[[Budget#Food]]",
    );
    sandbox.write("vault/Old.md", b"\xb7\xa2");
    assert_eq!(
        sandbox.tenon(&["wiki", "check"]).exits(1).stdout,
        "vault/Draft.md:2: broken link: [[Gone]]\nvault/Draft.md:3: broken link: [[Budget#Food]]\n\
         vault/Old.md: unreadable: line 1 is not UTF-8 or UTF-16 text; save it as UTF-8\n\
         vault/Draft.md: orphan: no page links to it\n"
    );
    assert_eq!(
        sandbox.tenon(&["wiki", "check", "--json"]).json()[0]["kind"],
        "broken_link"
    );
}
