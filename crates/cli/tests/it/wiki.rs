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
