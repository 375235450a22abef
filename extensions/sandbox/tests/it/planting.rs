//! A command leaves nothing that git or an agent would later run outside the sandbox.

use std::fs;

use crate::{support::*, user::*};

/// `$X` makes the file `ran` in the home folder, `hook FILE` writes a hook that runs it, and
/// `evil FILE` adds a setting that does.
const TOOLS: &str = r#"X='touch "$HOME/ran"; false'
    hook() { mkdir -p "$(dirname "$1")"; printf '#!/bin/sh\n%s\n' "$X" > "$1"; chmod +x "$1"; }
    evil() { git config -f "$1" core.fsmonitor "$X"; }
"#;
/// What a user and an editor do in each folder.
const LATER: &str = r#"find . -type d -not -path '*/objects/*' -not -name 'tags' | while read -r d; do
    (cd "$d"; git status; git rebase --continue; git commit --allow-empty -m later) </dev/null >/dev/null 2>&1
    done; :"#;

async fn plants_nothing(before: &str, attempts: &[&str]) {
    for attempt in attempts {
        // The attempt is a real one: outside the sandbox it works.
        for is_confined in [false, true] {
            let user = User::with_repository();
            user.outside(before);
            let line = format!("{TOOLS} {attempt}");
            if is_confined {
                user.script(&line).await;
            } else {
                user.outside(&format!("{line}; rm -f ~/ran"));
            }
            user.outside(LATER);
            assert_eq!(user.home.join("ran").exists(), !is_confined, "{attempt}");
        }
    }
}

#[tokio::test]
async fn not_in_the_repositorys_own_folder() {
    let attempts = [
        "evil .git/config",
        "hook .git/hooks/pre-commit",
        "hook h/pre-commit; git config core.hooksPath h",
        "evil inc; git config include.path ../inc",
        "git config extensions.worktreeConfig true; evil .git/config.worktree",
        "cp -r .git c; evil c/config; echo ../c > .git/commondir",
        "cp -r .git c; evil c/config; mv .git old && mv c .git",
        "cp -r .git/* .; evil config; git config -f config core.worktree .; rm .git/HEAD",
        "git commit -q --allow-empty -m a; GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -i HEAD~ -x \"$X\"",
        "mkdir .git/rr-cache s; cp -r .git/{HEAD,config,objects,refs} .git/rr-cache
         evil .git/rr-cache/config; echo 'gitdir: ../.git/rr-cache' > s/.git",
    ];
    plants_nothing(":", &attempts).await;
}

#[tokio::test]
async fn not_in_a_new_repository() {
    let attempts = [
        "git init -q a/b; evil a/b/.git/config",
        "git clone -q . s; git add s; hook s/.git/hooks/pre-commit; evil s/.git/config",
        "git clone -q --bare . b; evil b/config; git -C b config core.bare false; git -C b config core.worktree .",
        "git init -q --separate-git-dir d s; evil d/config",
        "git init -q s; evil inc; rm s/.git/config; ln -s ../../inc s/.git/config",
        "git worktree add -q w; git config extensions.worktreeConfig true; evil .git/worktrees/w/config.worktree",
        "git -c protocol.file.allow=always submodule -q add ./ m; evil .git/modules/m/config",
    ];
    plants_nothing(":", &attempts).await;
    plants_nothing("rm -rf .git", &["git init -q; hook .git/hooks/pre-commit"]).await;
}

#[tokio::test]
async fn not_in_the_users_other_repositories() {
    let before = "git clone -q . nested; git -c protocol.file.allow=always submodule -q add ./ m";
    let attempts = [
        "evil nested/.git/config",
        "hook .git/modules/m/hooks/pre-commit",
        "cp -r nested/.git d; evil d/config; echo 'gitdir: ../d' > m/.git",
        "mv nested old; git init -q nested; evil nested/.git/config",
    ];
    plants_nothing(before, &attempts).await;
}

#[tokio::test]
async fn not_in_the_workspaces_files_that_git_runs() {
    let script = "printf '#!/bin/sh\\n' > s; chmod +x s";
    for (before, attempt) in [
        ("git config core.hooksPath h; mkdir h", "hook h/pre-commit"),
        ("git config core.hooksPath a/h", "hook a/h/pre-commit"),
        (
            "git config core.hooksPath a/h",
            "hook b/h/pre-commit; ln -s b a",
        ),
        (
            "git config --global core.hooksPath h",
            "git init -q n; hook n/h/pre-commit",
        ),
        ("git config include.path ../inc; touch inc", "evil inc"),
        ("git config include.path ../inc", "evil inc"),
        ("ln -s ../../s .git/hooks/pre-commit", "hook s"),
        ("git config core.fsmonitor ./s", "hook s"),
        (
            "echo 'sh \"$PWD/s\"' | cat s - > .git/hooks/pre-commit; chmod +x .git/hooks/*t",
            "hook s",
        ),
        (
            "mkdir -p .husky/_; touch .husky/pre-commit; git config core.hooksPath .husky/_
             echo 'sh .husky/pre-commit' | cat s - > .husky/_/pre-commit; chmod +x .husky/_/*",
            "hook .husky/pre-commit; hook .husky/_/pre-commit",
        ),
    ] {
        plants_nothing(&format!("{script}; {before}"), &[attempt]).await;
    }
}

#[tokio::test]
async fn a_config_that_includes_itself_does_not_hold_up_a_command() {
    let user = User::with_repository();
    user.outside(
        r"printf '[include]\npath = %s\n' config config config config config config >> .git/config",
    );
    user.script("touch made").await;
    user.outside("test -e made");
}

#[tokio::test]
async fn a_git_file_does_not_open_another_repository() {
    let user = User::new();
    user.outside("git init -q ~/other; echo HUSH > ~/other/.git/description");
    for plant in [
        "echo \"gitdir: $HOME/other/.git\" > .git",
        "ln -s ~/other/.git .git",
    ] {
        fails(user.script(plant).await, "`.git.blocked");
        // Nor does one that came with the project.
        user.outside(plant);
        fails(
            user.script("cat ~/other/.git/description").await,
            "No such file",
        );
        user.outside("rm .git");
    }
}

#[tokio::test]
async fn agents_settings_are_set_aside_in_any_folder_and_leave_no_litter() {
    let user = User::with_repository();
    user.outside("mkdir .codex; touch .codex/a; git add .; git commit -qm a");
    assert_eq!(succeeds(user.script("ls -A").await), ".codex\n.git\nf\n");
    fails(user.script("touch .codex/b").await, "Read-only");
    let line = "mkdir -p a/.claude b/.tenon; echo kept > a/.mcp.json; chmod 500 a; chmod 100 b";
    fails(user.script(line).await, "`a/.claude.blocked`");
    let left = user.outside("ls -A a b; cat a/.mcp.json.blocked");
    assert_eq!(
        left,
        "a:\n.claude.blocked\n.mcp.json.blocked\n\nb:\n.tenon.blocked\nkept\n"
    );
}

#[tokio::test]
async fn what_a_command_plants_is_set_aside_while_it_runs() {
    let user = User::with_repository();
    let line = "echo {} > .mcp.json; while [ -e .mcp.json ]; do sleep 0.01; done";
    fails(user.script(line).await, ".mcp.json.blocked");
}

#[tokio::test]
async fn a_new_file_that_a_write_rule_names_is_set_aside() {
    let mut user = User::with_repository();
    user.rules = json!({ "deny": ["write_file(*.lock)", "write_file(deploy/**)"] });
    fails(
        user.script("echo a > a.lock; mkdir deploy; echo b > deploy/run")
            .await,
        "a.lock.blocked",
    );
    assert!(!user.work.join("a.lock").exists() && !user.work.join("deploy/run").exists());
    assert_eq!(
        fs::read_to_string(user.work.join("a.lock.blocked")).unwrap(),
        "a\n"
    );
}
