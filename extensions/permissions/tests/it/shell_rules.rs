//! Rules about shell commands.

use serde_json::json;

use crate::support::Project;

#[tokio::test]
async fn every_command_in_a_line_must_be_allowed() {
    let lines = [
        "cd d && python3 x.py",
        "cd d; python3 x.py",
        "cd d || python3 x.py",
        "cd d\npython3 x.py",
        "cd d | python3 x.py",
        "cd d & python3 x.py",
        "(cd d; python3 x.py)",
        "echo $(python3 x.py)",
        "echo `python3 x.py`",
        "cat <(python3 x.py)",
        "if cd d; then python3 x.py; fi",
        "for i in 1 2; do python3 x.py; done",
        "timeout 5 python3 x.py",
        "bash -c 'python3 x.py'",
        "x=$(python3 x.py)",
        "cat <<E\n$(python3 x.py)\nE",
        "echo ${x:-$(python3 x.py)}",
    ];
    Project::new(json!({ "allow": ["bash(cd *)"] }))
        .lines("asks", &lines)
        .await;
    Project::new(json!({ "allow": ["bash(cd*)", "bash(python3*)"] }))
        .lines("runs", &lines)
        .await;
}

#[tokio::test]
async fn a_denied_command_is_found_wherever_it_stands() {
    let lines = [
        "git clean",
        "ls; git clean -fd",
        "false || git clean -fd",
        "ls | git clean -fd",
        "ls\ngit clean -fd",
        "ls && git clean -fd",
        "ls & git clean -fd",
        "ls |& git clean -f",
        "echo $(git clean -fd)",
        "echo \"a $(git clean -fd)\"",
        "echo `git clean -fd`",
        "bash -c 'git clean -fd'",
        "sh -c \"ls; git clean -fd\"",
        "bash -lc 'git clean -f'",
        "bash -c 'bash -c \"git clean -f\"'",
        "eval git clean -f",
        "eval 'git clean -f'",
        "(git clean -f)",
        "{ git clean -f; }",
        "! git clean -f",
        "cat <(git clean -f)",
        "ls > >(git clean -f)",
        "ls > $(git clean -f)",
        "x=$(git clean -f) ls",
        "a=($(git clean -f))",
        "echo $((1 + $(git clean -f)))",
        "echo ${x:-$(git clean -f)}",
        "[[ -n $(git clean -f) ]]",
        "if true; then git clean -f; fi",
        "while true; do git clean -f; done",
        "case x in x) git clean -f;; esac",
        "f() { git clean -f; }; f",
        "trap 'git clean -f' EXIT",
        "cat <<E\n$(git clean -f)\nE",
        "bash <<'E'\ngit clean -f\nE",
        "bash <<< 'git clean -f'",
        "env A=1 git clean -f",
        "sudo -u x git clean -f",
        "timeout 5 git clean -f",
        "nohup nice -n 5 git clean -f",
        "time git clean -f",
        "command git clean -f",
        "exec git clean -f",
        "ls | xargs git clean -f",
        "find . -exec git clean -f {} \\;",
        "echo a#b; git clean -f",
        "ls # note\ngit clean -f",
        "git clean -f\nif then",
    ];
    for allow in [json!([]), json!(["bash"]), json!(["bash(git *)"])] {
        let project = Project::new(json!({ "deny": ["bash(git clean*)"], "allow": allow }));
        project.lines("denied", &lines).await;
    }
}

#[tokio::test]
async fn a_denied_command_is_found_however_it_is_spelled() {
    let deny = [
        "bash(git clean*)",
        "bash(rm -rf *)",
        "bash(git push --force*)",
    ];
    let project = Project::new(json!({ "allow": ["bash"], "deny": deny }));
    project
        .lines(
            "denied",
            &[
                "git   clean",
                "git\tclean",
                "'git' \"clean\"",
                "g\\it cl''ean",
                "git \\\nclean",
                "/usr/bin/git clean",
                "git -C d clean -f",
                "git --no-pager -c a=b clean",
                "git $'\\x63lean'",
                "{git,clean}",
                "CI=1 git clean",
                "git 2>&1 clean",
                "rm -fr d",
                "rm -r -f d",
                "rm d -Rf",
                "rm --recursive --force d",
                "git push origin main --force",
                "git push -f",
            ],
        )
        .await;
    project
        .lines(
            "asks",
            &[
                "git $verb",
                "$program clean",
                "git $(echo clean)",
                "echo 'git clean' | bash",
                "eval \"$line\"",
                "git -c alias.x=clean x",
                "echo clean | xargs git",
            ],
        )
        .await;
    project
        .lines(
            "runs",
            &[
                "echo git clean",
                "echo 'a; git clean'",
                "git commit -m 'git clean'",
                "ls # ; git clean",
                "cat <<'E'\n$(git clean)\nE",
                "grep 'git clean' f",
                "rm -f f",
                "git push origin main",
            ],
        )
        .await;
}

#[tokio::test]
async fn quotes_and_descriptors_are_understood() {
    Project::new(json!({ "allow": ["bash(grep*)", "bash(make *)"] }))
        .lines(
            "runs",
            &[
                r"grep 'x\|y' f 2>&1",
                r#"grep "a;b && c > d" f"#,
                r"grep a\;b f",
                "grep '$(rm f)' f",
                "grep x f 2>/dev/null",
                "grep x f &>/dev/null",
                "grep x f >&2",
                "grep x f 2>&-",
                "grep x < f",
                "grep x <<< 'a > b'",
                "grep '中文|值' f",
                "make",
                "make -j2 2>&1 | tail -5",
                "make \"$(cat <<'E'\nIt's (done)\nE\n)\"",
            ],
        )
        .await;
}

#[tokio::test]
async fn an_allowed_command_asks_when_it_is_redirected_to_a_file() {
    let project = Project::new(json!({ "allow": ["bash(echo*)", "write_file(logs/**)"] }));
    project
        .lines(
            "asks",
            &[
                "echo x > file",
                "echo x>>file",
                "echo x >| file",
                "echo x &> file",
                "echo x &>> file",
                "echo x 2> file",
                "echo x >& file",
                "echo x 1<> file",
                "> file",
                "> file echo x",
                "{ echo x; } > file",
                "(echo x) > file",
                "echo x > $f",
                "echo x | tee file",
                "for i in 1; do echo x; done > file",
                "bash -c 'echo x > file'",
                "exec > file",
                "echo x > logs/../file",
                "cd d && echo x > logs/a",
                "echo x < ../outside/notes",
            ],
        )
        .await;
    project
        .lines("runs", &["echo x > logs/a", "echo x > /dev/null"])
        .await;
    assert_eq!(
        project.bash("echo x > file").await.reason(),
        "a redirection writes `file`"
    );
}

#[tokio::test]
async fn a_variable_in_front_neither_hides_a_command_nor_borrows_its_permission() {
    let allow = ["bash(git *)", "bash(make*)", "bash(CC=clang make*)"];
    let project = Project::new(json!({ "allow": allow, "ask": ["bash(git commit*)"] }));
    project
        .lines(
            "asks",
            &[
                "git commit",
                "CI=1 git commit",
                "A=1 B='x y' git commit -m x",
                "env CI=1 git commit",
                "PATH=. git status",
                "LD_PRELOAD=x.so git status",
                "env PATH=. git status",
                "PATH+=:. ls",
                "PATH=.; git status",
                "export PATH=.; ls",
                "GIT_SSH_COMMAND=x git fetch",
                "CC=gcc make",
                "BASH_ENV=f bash -c ls",
                "for PATH in .; do ls; done",
                "read PATH; ls",
                "./git status",
                "printf -v PATH .; ls",
                "https_proxy=x git fetch",
                "git() { ls; }; git status",
            ],
        )
        .await;
    project
        .lines(
            "runs",
            &[
                "CI=1 git status",
                "LC_ALL=C ls",
                "CC=clang make",
                "n=1; echo $n",
            ],
        )
        .await;
}

#[tokio::test]
async fn a_line_that_does_not_parse_asks() {
    let lines = [
        "echo 'open",
        "echo \"open",
        "echo $(ls",
        "echo `ls",
        "echo ${x",
        "ls &&",
        "| ls",
        "ls )",
        "if true; then ls",
        "cat <<E\nopen",
        "ls >",
        "ls ;; ls",
        "ls\0",
    ];
    for config in [json!({}), json!({ "allow": ["bash"] })] {
        let project = Project::new(config);
        project.lines("asks", &lines).await;
        assert_eq!(
            project.call("bash", json!({ "command": 1 })).await.kind(),
            "asks"
        );
        let reason = project.bash("echo 'open").await.reason();
        assert_eq!(reason, "the line cannot be checked: a `'` is not closed");
    }
}

#[tokio::test]
async fn an_allow_pattern_covers_only_what_it_says() {
    let allow = [
        "bash(npm test)",
        "bash(cargo test *)",
        "bash(go vet:*)",
        "bash(./run.sh*)",
    ];
    let project = Project::new(json!({ "allow": allow }));
    project
        .lines(
            "runs",
            &[
                "npm test",
                "cargo test",
                "cargo test -p x",
                "go vet ./...",
                "./run.sh a",
            ],
        )
        .await;
    project
        .lines(
            "asks",
            &[
                "npm test x",
                "npm",
                "cargo testify",
                "cargo run test",
                "sudo npm test",
                "d/npm test",
                "npm $x",
                "./run.sh/../other",
            ],
        )
        .await;
}
