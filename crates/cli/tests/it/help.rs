//! `snapshots/help.txt` is what each command's `--help` prints. `TENON_UPDATE=1` writes it anew.

use std::fs;

use crate::support::*;

const SNAPSHOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../snapshots/help.txt");

fn help_from(sandbox: &Sandbox, command: &[&str]) -> String {
    let args = [command, &["--help"]].concat();
    let help = sandbox.tenon(&args).exits(0).stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.split_whitespace().next());
    let below = names
        .filter(|name| *name != "help")
        .map(|name| help_from(sandbox, &[command, &[name]].concat()));
    let lines: Vec<_> = help.lines().map(str::trim_end).collect();
    let own = format!("$ tenon {}\n{}\n\n", args.join(" "), lines.join("\n"));
    own + &below.collect::<String>()
}

#[test]
fn commands_and_flags_are_those_of_the_snapshot() {
    let help = help_from(&Sandbox::new([]), &[]);
    assert!(help.contains("$ tenon ext add --help\n"));
    if std::env::var_os("TENON_UPDATE").is_some() {
        put(SNAPSHOT.as_ref(), &help);
    }
    assert!(
        fs::read_to_string(SNAPSHOT).unwrap() == help,
        "if docs/compatibility.md allows the change, run this with TENON_UPDATE=1"
    );
}
