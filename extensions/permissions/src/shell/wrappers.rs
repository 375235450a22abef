//! Programs and built-ins that run other commands.

use super::options::{Options, Spec};
use super::word::UNKNOWN;
use super::{Command, Word};
use crate::word_list::listed;

/// What a command starts.
#[derive(Default)]
pub(super) struct Wrapped {
    pub commands: Vec<Vec<Word>>,
    /// Shell text that it runs.
    pub scripts: Vec<Word>,
    /// It runs the shell text on its standard input.
    pub runs_input: bool,
    /// The folder that it changes to first.
    pub folder: Option<Word>,
    /// What it starts runs in this shell, so that a `cd` lasts.
    pub same_shell: bool,
    /// It has no effect of its own.
    pub transparent: bool,
    /// Its arguments were not all understood, so it may start something else.
    pub uncertain: bool,
}

impl Wrapped {
    pub fn starts_any(&self) -> bool {
        self.runs_input || self.uncertain || !self.commands.is_empty() || !self.scripts.is_empty()
    }
}

/// Each program that runs its operands as a command, its options, and how many operands come before the command.
const WRAPPERS: &[(&str, Spec, usize)] = &[
    ("builtin nohup busybox unbuffer chronic", Spec(""), 0),
    ("command", Spec("-pvV"), 0),
    ("exec", Spec("-cl -a="), 0),
    (
        "env",
        Spec("-i0v -uCS= --ignore-environment --null --unset= --chdir= --split-string="),
        0,
    ),
    (
        "time",
        Spec("-pvqa -fo= --portability --verbose --quiet --append --format= --output="),
        0,
    ),
    ("nice", Spec("-0123456789 -n= --adjustment="), 0),
    ("ionice", Spec("-t -cn= --class= --classdata= --ignore"), 0),
    ("stdbuf", Spec("-ioe= --input= --output= --error="), 0),
    ("setsid", Spec("-cfw --ctty --fork --wait"), 0),
    ("caffeinate", Spec("-dimsu -tw="), 0),
    (
        "timeout gtimeout",
        Spec("-vfp -ks= --verbose --foreground --preserve-status --kill-after= --signal="),
        1,
    ),
    ("taskset", Spec("-ac --all-tasks --cpu-list"), 1),
    ("chrt", Spec("-bdfiorRv"), 1),
    ("chroot", Spec("--userspec= --groups= --skip-chdir"), 1),
    (
        "flock",
        Spec("-sxeunoF -wE= --shared --exclusive --nonblock --timeout="),
        1,
    ),
    ("strace ltrace", Spec("-cCfqrtTvxy -eopsu="), 0),
    (
        "unshare",
        Spec("-muinpUCTfrc --fork --user --net --mount --pid --map-root-user"),
        0,
    ),
    (
        "watch",
        Spec("-bcegptwx -d? -n= --interval= --differences? --no-title --exec"),
        0,
    ),
    (
        "sudo doas pkexec run0",
        Spec(
            "-AbBEHiknPsS -CDghpRrTtUu= --user= --group= --chdir= --preserve-env? --login --shell \
             --non-interactive --stdin --set-home",
        ),
        0,
    ),
    (
        "xargs",
        Spec(
            "-0rtxop -eil? -adEIJLnPs= --null --no-run-if-empty --verbose --replace? --arg-file= \
             --delimiter= --max-args= --max-procs= --max-lines? --max-chars=",
        ),
        0,
    ),
];

const TRANSPARENT: &str = "builtin command exec env time nice ionice stdbuf nohup timeout xargs";
const SHELLS: &str = "bash sh dash ash zsh ksh mksh rbash fish";

/// What `command` starts, if it is of a kind that starts others.
pub(super) fn unwrap(command: &Command) -> Option<Wrapped> {
    let program = command.program();
    let args = command.args.as_slice();
    let mut wrapped = match program {
        "eval" => Wrapped {
            scripts: vec![joined(Spec("").parse_leading(args).operands.as_slice())],
            same_shell: true,
            transparent: true,
            ..Wrapped::default()
        },
        "trap" => deferred(Spec("-lp").parse_leading(args).operands.first().cloned()),
        "alias" => deferred(
            args.iter()
                .filter_map(|word| Some(word.tail(word.text.find('=')? + 1))),
        ),
        "su" | "runuser" | "script" => deferred(
            Spec("-c= --command= ...")
                .parse(args)
                .value("-c --command")
                .cloned(),
        ),
        "source" | "." if args.first().is_some_and(is_stream) => Wrapped {
            uncertain: true,
            ..Wrapped::default()
        },
        "find" => find(args),
        "parallel" => {
            let words = Spec("-jn= ...").parse_leading(args).operands;
            let end = words.iter().position(|word| word.text.starts_with(":::"));
            let script = joined(&words[..end.unwrap_or(words.len())]);
            Wrapped {
                uncertain: true,
                ..deferred([script])
            }
        }
        _ if listed(SHELLS, program) => shell(program, args),
        _ => {
            let (_, spec, skipped) = WRAPPERS.iter().find(|(names, ..)| listed(names, program))?;
            wrapper(program, &spec.parse_leading(args), *skipped)?
        }
    };
    wrapped.transparent &= command.is_system_program() && !wrapped.uncertain;
    Some(wrapped)
}

fn wrapper(program: &str, options: &Options, skipped: usize) -> Option<Wrapped> {
    let (before, words) = options.operands.split_at_checked(skipped)?;
    let mut words = words.to_vec();
    let mut wrapped = Wrapped {
        transparent: listed(TRANSPARENT, program),
        same_shell: listed("builtin command time", program),
        uncertain: options.unlisted.is_some() || before.iter().any(|w| w.splits || w.is_glob()),
        ..Wrapped::default()
    };
    match program {
        "command" if options.has("-v -V") => return None,
        "exec" => wrapped.transparent = options.given.is_empty(),
        "time" => wrapped.transparent = !options.has("-o --output"),
        "chroot" => wrapped.folder = Some(Word::unknown("")),
        "env" => {
            if words.first().is_some_and(|word| word.text == "-") {
                words.remove(0);
            }
            wrapped.folder = options.value("-C --chdir").cloned();
            if let Some(split) = options.value("-S --split-string") {
                words.insert(0, split.clone());
                wrapped.scripts.push(joined(&std::mem::take(&mut words)));
                wrapped.uncertain = true;
            }
            // With no command, it prints the environment.
            wrapped.transparent = words.iter().any(|word| word.variable().is_none());
        }
        "sudo" | "doas" => {
            wrapped.folder = options.value("-D --chdir").cloned();
            wrapped.runs_input = words.is_empty() && options.has("-s -i --shell --login");
        }
        "watch" if !options.has("-x --exec") => {
            wrapped.scripts.push(joined(&std::mem::take(&mut words)));
        }
        "flock"
            if words
                .first()
                .is_some_and(|word| listed("-c --command", &word.text)) =>
        {
            wrapped
                .scripts
                .extend(std::mem::take(&mut words).into_iter().nth(1));
        }
        "xargs" => {
            wrapped.transparent = !options.has("-a --arg-file -o -p");
            if words.is_empty() {
                words.push(Word::literal("echo"));
            }
            if options.has("-I -J -i --replace") {
                let marker = options.value("-I -J -i --replace");
                wrapped.uncertain |= marker.is_some_and(|marker| !marker.is_known());
                mask_marker(&mut words, marker.map_or("{}", |marker| &marker.text));
            }
            // A later `-n` or `-L` cancels the replacement.
            if !options.has("-I -i --replace") || options.has("-n -L -l --max-args --max-lines") {
                words.push(Word::unknown("…"));
            }
        }
        _ => {}
    }
    wrapped.commands.push(words);
    Some(wrapped)
}

fn shell(program: &str, args: &[Word]) -> Wrapped {
    // `+e` is an option as `-e` is.
    let is_option = |word: &&Word| word.text.starts_with(['-', '+']);
    let mut letters = String::new();
    let mut plain = true;
    let mut rest = args.iter().peekable();
    while let Some(word) = rest.next_if(is_option) {
        plain &= word.is_literal();
        match word.text.as_str() {
            "-" | "--" => break,
            "--norc" | "--noprofile" | "--login" => {}
            "--version" | "--help" => return Wrapped::default(),
            long if long.starts_with("--") => {
                plain = false;
                rest.next_if(|_| listed("--rcfile --init-file", long));
            }
            short => {
                letters.push_str(&short[1..]);
                for _ in short.matches(['o', 'O']) {
                    let setting = rest.next().map_or("", |word| &word.text);
                    plain &= listed("pipefail errexit nounset xtrace", setting);
                }
            }
        }
    }
    let operand = rest.next();
    let script = operand.filter(|_| letters.contains('c'));
    let runs_input = script.is_none() && (operand.is_none() || letters.contains('s'));
    // Other shells read these differently, and may find a command where bash finds none.
    let portable = |script: &Word| {
        let bash_only = ["$'", "$\"", "$[", "&>", "[[", "((", "{", "\\\n"];
        !bash_only.iter().any(|syntax| script.text.contains(syntax))
    };
    Wrapped {
        scripts: script.cloned().into_iter().collect(),
        runs_input,
        transparent: plain
            && letters.chars().all(|letter| "ceuxvlos".contains(letter))
            && (program == "bash" && (runs_input || script.is_some())
                || program == "sh" && script.is_some_and(portable)),
        uncertain: script.is_none() && operand.is_some_and(is_stream),
        ..Wrapped::default()
    }
}

fn find(args: &[Word]) -> Wrapped {
    let mut wrapped = Wrapped::default();
    let mut rest = args.iter();
    while let Some(action) = rest.find(|word| listed("-exec -execdir -ok -okdir", &word.text)) {
        let mut words: Vec<Word> = Vec::new();
        for word in rest.by_ref() {
            let after_marker = words.last().is_some_and(|last| last.text == "{}");
            if word.text == ";" || word.text == "+" && after_marker {
                break;
            }
            words.push(word.clone());
        }
        mask_marker(&mut words, "{}");
        wrapped.commands.push(words);
        if action.text.ends_with("dir") {
            wrapped.folder = Some(Word::unknown(""));
        }
    }
    wrapped
}

/// Shell text that runs at another time or as another user, so in any folder.
fn deferred(scripts: impl IntoIterator<Item = Word>) -> Wrapped {
    Wrapped {
        scripts: scripts
            .into_iter()
            .filter(|word| word.text != "-")
            .collect(),
        folder: Some(Word::unknown("")),
        ..Wrapped::default()
    }
}

/// Whether a script's name may stand for a pipe, whose commands no file shows.
fn is_stream(word: &Word) -> bool {
    !word.is_known() || listed("/dev/* /proc/*", &word.text)
}

/// Makes unknown each `marker`, such as `{}`, that `xargs` or `find` will put a name in place of.
fn mask_marker(words: &mut [Word], marker: &str) {
    for word in words.iter_mut().filter(|word| word.text.contains(marker)) {
        word.text = word.text.replace(marker, &UNKNOWN.to_string());
        word.glob = None;
    }
}

fn joined(words: &[Word]) -> Word {
    let mut texts: Vec<String> = words.iter().map(|word| word.text.clone()).collect();
    if words.iter().any(Word::is_glob) {
        // The names that a glob finds become shell text.
        texts.push(UNKNOWN.to_string());
    }
    Word::literal(&texts.join(" "))
}
