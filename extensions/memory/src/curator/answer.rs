//! Reading the curator's answer: a command a line.

use crate::folder::strip_list_marker;

const VERBS: [&str; 5] = ["ADD", "REPLACE", "REMOVE", "MOVE", "NOTHING"];

/// `entry` is an index into the entries that the curator was shown.
#[derive(Debug, PartialEq)]
pub(super) enum Command {
    Add { page: String, text: String },
    Replace { entry: usize, text: String },
    Remove { entry: usize },
    Move { entry: usize, page: String },
}

/// Ignores prose around the commands. One invalid command fails the whole answer, since the others
/// may depend on it.
pub(super) fn parse(answer: &str, entries: usize) -> Result<Vec<Command>, String> {
    let mut commands = Vec::new();
    let mut is_answered = false;
    for line in answer.lines() {
        let bare = undecorated(line);
        let end = bare.find(|c: char| !c.is_ascii_alphabetic());
        let (word, rest) = bare.split_at(end.unwrap_or(bare.len()));
        let Some(verb) = VERBS.iter().find(|verb| verb.eq_ignore_ascii_case(word)) else {
            continue;
        };
        match command(verb, rest, entries) {
            Ok(command) => {
                commands.extend(command);
                is_answered = true;
            }
            Err(why) if word == *verb => return Err(format!("{why} in `{}`", quoted(line))),
            // A sentence, such as "Nothing else has changed".
            Err(_) => {}
        }
    }
    match answer.trim() {
        "" => Err("it is empty".into()),
        _ if !is_answered => Err(format!("it has no command: `{}`", quoted(answer))),
        _ => Ok(commands),
    }
}

fn quoted(text: &str) -> String {
    tenon_text::one_line(text, 80)
}

/// Without the list markers and emphasis that models add.
fn undecorated(line: &str) -> &str {
    let line = strip_list_marker(line.trim()).unwrap_or(line.trim());
    let line = line.trim_start_matches(|c: char| c.is_ascii_digit() || ".)* ".contains(c));
    let code = line.strip_prefix('`');
    code.map_or(line, |code| code.strip_suffix('`').unwrap_or(code))
}

fn command(verb: &str, rest: &str, entries: usize) -> Result<Option<Command>, String> {
    let (head, text) = rest.split_once([':', '：']).unwrap_or((rest, ""));
    let text = text.strip_prefix("**").unwrap_or(text).trim().to_owned();
    let words = head.split_whitespace();
    let words = words.map(|word| word.trim_matches(|c| "*[]#.。`".contains(c)));
    let words: Vec<_> = words.filter(|word| !matches!(*word, "" | "to")).collect();
    let entry = |number: &str| match number.parse::<usize>() {
        Ok(number) if (1..=entries).contains(&number) => Ok(number - 1),
        _ => Err(format!("there is no entry {}", quoted(number))),
    };
    Ok(Some(match (verb, words.as_slice(), text.is_empty()) {
        ("NOTHING", [], _) => return Ok(None),
        _ if text == "text" => return Err("the instructions are repeated".into()),
        ("ADD", [] | [_], false) => {
            let page = words.concat();
            Command::Add { page, text }
        }
        ("REPLACE", [number], false) => {
            let entry = entry(number)?;
            Command::Replace { entry, text }
        }
        ("REMOVE", [number], _) => {
            let entry = entry(number)?;
            Command::Remove { entry }
        }
        ("MOVE", [number, page], true) => {
            let entry = entry(number)?;
            let page = (*page).to_owned();
            Command::Move { entry, page }
        }
        ("MOVE", [number], false) => {
            let entry = entry(number)?;
            let page = text;
            Command::Move { entry, page }
        }
        _ => return Err("the form is wrong".into()),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_read_through_what_models_put_around_them() {
        let answer = "Sure! Add these to the memory:\n```\n1. **ADD:** Uses `make`\r\n\
            - add 部署：先备份\n`REPLACE [2]: Lives in Lyon: the centre.`\nREMOVE #1.\n\
            MOVE 3 to deploy.md\n```\nNothing else has changed.";
        let add = |page: &str, text: &str| Command::Add {
            page: page.into(),
            text: text.into(),
        };
        let text = "Lives in Lyon: the centre.".into();
        let page = "deploy.md".into();
        let expected = [
            add("", "Uses `make`"),
            add("部署", "先备份"),
            Command::Replace { entry: 1, text },
            Command::Remove { entry: 0 },
            Command::Move { entry: 2, page },
        ];
        assert_eq!(parse(answer, 3).unwrap(), expected);
        assert_eq!(parse("Nothing.", 0).unwrap(), []);
    }

    #[test]
    fn one_wrong_command_spoils_the_answer() {
        for wrong in [
            "REMOVE 0",
            "REMOVE 4",
            "REMOVE all",
            "REPLACE 1",
            "ADD tea",
            "ADD: text",
        ] {
            let why = parse(&format!("ADD: Likes tea.\n{wrong}"), 3).unwrap_err();
            assert!(why.contains(wrong), "{why}");
        }
    }
}
