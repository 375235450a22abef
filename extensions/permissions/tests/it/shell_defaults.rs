//! Shell lines that no rule matches.

use serde_json::json;

use crate::support::Project;

#[tokio::test]
async fn commands_that_only_read_the_workspace_are_free() {
    Project::new(json!({}))
        .lines(
            "runs",
            &[
                "",
                "# note",
                "ls",
                "ls -la src",
                "pwd",
                "cat f",
                "cat src/*.rs | wc -l",
                "head -n 5 f",
                "tail -20 f",
                "echo $HOME",
                "grep -rn x .",
                "rg x src",
                "find . -name '*.rs' -type f",
                "sed -n 1,5p f",
                "sort f | uniq -c",
                "cd d && cat x.py",
                "cd d; ls",
                "git status",
                "git status --short",
                "git log --oneline -5",
                "git diff",
                "git diff HEAD~1 -- f",
                "git show HEAD",
                "git branch -a",
                "which cargo",
                "test -f f && echo yes",
                "[ -d d ]",
                "cat src/中文.rs",
                "cat code/a.rs",
                "diff f d/x.py",
                "date +%F",
                "sleep 1",
            ],
        )
        .await;
}

#[tokio::test]
async fn any_other_command_asks() {
    Project::new(json!({}))
        .lines(
            "asks",
            &[
                "python3 x.py",
                "cargo test",
                "rm f",
                "touch g",
                "mv f g",
                "curl example.invalid",
                "./ls",
                "env",
                "printenv",
                "source f",
                "bash f",
                "git commit",
                "git push",
                "awk 1 f",
            ],
        )
        .await;
}

#[tokio::test]
async fn a_read_only_program_asks_with_an_option_that_writes_or_runs() {
    Project::new(json!({}))
        .lines(
            "asks",
            &[
                "find . -delete",
                "find . -exec rm {} +",
                "find . -fprint g",
                "sort -o g f",
                "sort -ro g f",
                "sort --out=g f",
                "sort --compress-program=x f",
                "uniq f g",
                "sed -i 1p f",
                "sed -n 'w g' f",
                "sed 1e f",
                "rg --pre x y",
                "git diff --output=g",
                "git -c core.pager=x log",
                "git diff --ext-diff",
                "git branch new",
                "git branch -D old",
                "git remote add a b",
                "date -s 2020",
                "find . $action",
                "echo ${x@P}",
                "echo $((x))",
                "test -v 'a[$(x)]'",
            ],
        )
        .await;
}

#[tokio::test]
async fn a_read_only_command_asks_outside_the_workspace() {
    let project = Project::new(json!({}));
    let absolute = format!("cat {}/outside/notes", project.root.display());
    project
        .lines(
            "asks",
            &[
                &absolute,
                "cat ../outside/notes",
                "cat out/notes",
                "cat out/*",
                "cat ~/notes",
                "ls ..",
                "cat $file",
                "cd .. && cat outside/notes",
                "cd out; cat notes",
                "cd; ls",
                "grep -R x .",
                "cat {f,../outside/notes}",
                "grep -f ../outside/notes f",
                "git -C ../outside log",
                "find .. -name x",
                "cat out/../own/config.toml",
                "ls | xargs cat",
                "echo ../*",
                "git diff --no-index f ../outside/notes",
                "cat /proc/self/cwd/f",
            ],
        )
        .await;
}

#[tokio::test]
async fn a_dangerous_command_says_so_first() {
    let project = Project::new(json!({}));
    for line in [
        "rm -rf d",
        "rm -fr d",
        "rm --recursive d",
        "/bin/rm -R d",
        "sudo ls",
        "mkfs.ext4 disk.img",
        "mkfs disk.img",
        "dd if=f of=g",
        "echo x > /dev/sdz9",
        "cat f | tee /dev/sdz9",
        "cp f /dev/sdz9",
        "a; b; c; d; e; f; rm -rf d",
        "bash -c 'rm -rf d'",
        "ls | xargs rm -rf",
        "git reset --hard",
        "git push -f",
        "find . -delete",
        "rm -rf d; echo 'open",
    ] {
        let reason = project.bash(line).await.reason();
        assert!(reason.starts_with("dangerous: "), "{line}: {reason}");
    }
    for line in ["rm f", "make > /dev/null", "make 'rm -rf'", "git clean -n"] {
        let reason = project.bash(line).await.reason();
        assert!(
            !reason.is_empty() && !reason.contains("dangerous"),
            "{line}: {reason}"
        );
    }
}

#[tokio::test]
async fn a_reason_names_the_command_at_fault_on_one_printable_line() {
    let project = Project::new(json!({}));
    let reason = project.bash("cd d && python3 x.py | head").await.reason();
    assert_eq!(reason, "`python3 x.py` is not on the read-only list");
    let reason = project.bash("rm -rf d").await.reason();
    assert_eq!(reason, "dangerous: `rm -rf d` deletes whole folders");
    let reason = project
        .bash(&format!("make '\u{1b}[2J\r\n{}'", "长".repeat(900)))
        .await
        .reason();
    assert!(
        !reason.contains(char::is_control) && reason.chars().count() < 160,
        "{reason}"
    );
}
