//! What common programs do with their arguments, and which of them only read.

use std::path::Path;

use super::options::{Options, Spec, Value};
use super::{Word, git};
use crate::word_list::listed;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Access {
    /// Looks at a file's size or kind.
    Look,
    /// Shows the names in a folder.
    List,
    Read,
    /// Reads a file, or every file under a folder.
    Search {
        follows_links: bool,
    },
    /// Shows what git has stored under this path, which may be files that are gone from the disk.
    History,
    Write,
    /// Gets it as an argument, and may or may not read it.
    Mention,
}

pub(crate) const NOT_LISTED: &str = "is not on the read-only list";

/// What a command does with its arguments.
#[derive(Default)]
pub(crate) struct Usage {
    pub files: Vec<(Access, Word)>,
    /// Why it does not count as read-only, as the end of a sentence.
    pub objection: Option<String>,
}

impl Usage {
    pub(super) fn add<'a>(&mut self, access: Access, words: impl IntoIterator<Item = &'a Word>) {
        let files = words.into_iter().filter(|word| word.text != "-");
        self.files.extend(files.map(|word| (access, word.clone())));
    }

    pub(super) fn add_or_here(&mut self, access: Access, words: &[Word]) {
        self.add(access, words);
        if words.is_empty() {
            self.files.push((access, Word::literal(".")));
        }
    }

    pub(super) fn object(&mut self) {
        self.objection.get_or_insert_with(|| NOT_LISTED.to_owned());
    }

    pub(super) fn object_to(&mut self, argument: &str) {
        self.objection
            .get_or_insert_with(|| format!("is not read-only with `{argument}`"));
    }

    /// Parses `args`, and notes the files that options name.
    pub(super) fn options(&mut self, spec: Spec, args: &[Word]) -> Options {
        let options = spec.parse(args);
        if let Some(unlisted) = &options.unlisted {
            self.object_to(unlisted);
        }
        for given in &options.given {
            match given.kind {
                Value::Read => self.add(Access::Read, &given.value),
                Value::Write => {
                    self.add(Access::Write, &given.value);
                    self.object_to(&given.name);
                }
                _ => {}
            }
        }
        options
    }
}

/// Read-only programs that open no file.
const FILELESS: &str = "echo pwd true false : basename dirname tr seq sleep uname whoami id nproc \
    which type exit read";

/// Read-only programs whose operands are all files.
const READERS: &[(&str, Access, Spec)] = &[
    ("cat", Access::Read, Spec("...")),
    (
        "head tail",
        Access::Read,
        Spec("-nc= --lines= --bytes= ..."),
    ),
    (
        "cut",
        Access::Read,
        Spec("-bcdf= --delimiter= --fields= --output-delimiter= ..."),
    ),
    ("nl", Access::Read, Spec("-bnswvi= ...")),
    ("cmp comm", Access::Read, Spec("...")),
    (
        "wc",
        Access::Read,
        Spec("-cmlLw --bytes --chars --lines --words --max-line-length"),
    ),
    (
        "sort",
        Access::Read,
        Spec("-bdfgiMhnRrVcCsuz -kt= -o> --output> --reverse --unique --numeric-sort --key="),
    ),
    (
        "diff",
        Access::Search {
            follows_links: true,
        },
        Spec("-qsuyrNaiwbBcp -UCWx= --brief --recursive --unified? --color? --exclude="),
    ),
    ("stat", Access::Look, Spec("-c= --format= --printf= ...")),
    ("realpath readlink", Access::Look, Spec("-femnqsz")),
    (
        "ls",
        Access::List,
        Spec(
            "-1aAbBcCdfFgGhHiklmnNopqQrRsStuUvxX -Iw= --all --almost-all --human-readable \
             --reverse --recursive --directory --classify? --color? --sort= --time-style= \
             --group-directories-first --ignore=",
        ),
    ),
    (
        "du",
        Access::List,
        Spec("-abchkmsx -d= --max-depth= --summarize --human-readable"),
    ),
];

const GREP: Spec = Spec(
    "-EFGPiywxzsvVbnHhoqaIrRLlcTZU0123456789 -emABC= -f< --regexp= --file< --extended-regexp \
     --fixed-strings --perl-regexp --ignore-case --word-regexp --line-regexp --invert-match \
     --line-number --with-filename --no-filename --only-matching --quiet --no-messages --text \
     --recursive --dereference-recursive --files-with-matches --files-without-match --count \
     --null --line-buffered --max-count= --context= --after-context= --before-context= \
     --include= --exclude= --exclude-dir= --binary-files= --color? --colour?",
);

const RIPGREP: Spec = Spec(
    "-FPiSswxvnNHIoqalcuUpbL0. -egtTmABCMdjr= -f< --regexp= --file< --glob= --iglob= --type= \
     --type-not= --fixed-strings --pcre2 --ignore-case --smart-case --case-sensitive --word-regexp \
     --line-regexp --invert-match --line-number --no-line-number --with-filename --no-filename \
     --only-matching --quiet --text --files --files-with-matches --files-without-match --count \
     --count-matches --hidden --no-ignore --follow --multiline --heading --no-heading --column \
     --json --vimgrep --stats --trim --no-messages --max-count= --max-depth= --max-columns= \
     --context= --after-context= --before-context= --color= --sort= --replace=",
);

const FIND_TESTS: &str = "( ) ! , -a -o -and -or -not -print -print0 -prune -quit -ls -empty \
    -depth -xdev -mount -readable -writable -executable -true -false -daystart";
const FIND_VALUES: &str = "-name -iname -path -ipath -wholename -regex -iregex -regextype -type \
    -maxdepth -mindepth -size -perm -user -group -links -mtime -mmin -atime -amin -ctime -cmin \
    -newermt -printf";

/// Not on the read-only list, but known to show or copy the files that they are given.
const OTHER_READERS: &str = "less more tac rev od xxd hexdump strings base64 base32 bat paste fold \
    awk gawk jq yq zcat source . md5sum sha*sum";
/// Known to change the files that they are given.
const WRITERS: &str = "tee rm rmdir unlink shred touch mkdir truncate chmod chown chgrp";

/// Whether every operand of the program is a file, so that their order means little.
pub(super) fn takes_files(program: &str) -> bool {
    let mut lists = READERS
        .iter()
        .map(|(names, ..)| *names)
        .chain([OTHER_READERS, WRITERS]);
    lists.any(|names| listed(names, program))
}

/// What `program` does in `folder` with `args`, whose globs are expanded.
pub(crate) fn usage(program: &str, args: &[Word], folder: Option<&Path>) -> Usage {
    let mut usage = Usage::default();
    if let Some((_, access, spec)) = READERS.iter().find(|(names, ..)| listed(names, program)) {
        let operands = usage.options(*spec, args).operands;
        match access {
            Access::List => usage.add_or_here(*access, &operands),
            _ => usage.add(*access, &operands),
        }
        // Even an option's place can hold a file's name, if the word is unknown.
        usage.add(*access, args.iter().filter(|word| word.splits));
        return usage;
    }
    match program {
        _ if listed(FILELESS, program) => {}
        "git" => git::usage(&mut usage, args, folder),
        "grep" | "egrep" | "fgrep" => search(&mut usage, GREP, args, false),
        "rg" => search(&mut usage, RIPGREP, args, true),
        "find" => find(&mut usage, args),
        "sed" => sed(&mut usage, args),
        "test" | "[" => test(&mut usage, args),
        "cd" => match usage.options(Spec("-LP"), args).operands.as_slice() {
            [folder] if folder.text != "-" => usage.add(Access::Look, [folder]),
            _ => usage.object(),
        },
        "uniq" => {
            let operands = usage.options(Spec("-cdDiuz -fsw= --count"), args).operands;
            usage.add(Access::Read, operands.first());
            if let Some(output) = operands.get(1) {
                usage.add(Access::Write, [output]);
                usage.object_to(&output.shown());
            }
        }
        "printf" => match args.iter().find(|word| word.text != "--") {
            // `-v` and `%n` set variables.
            Some(format)
                if !format.is_known() || format.text.starts_with("-v") || has_percent_n(format) =>
            {
                usage.object_to(&format.shown());
            }
            _ => {}
        },
        "date" => {
            let operands = usage
                .options(Spec("-uR -I? -d= --utc --date="), args)
                .operands;
            if let Some(time) = operands.iter().find(|word| !word.text.starts_with('+')) {
                usage.object_to(&time.shown());
            }
        }
        "set" if args.iter().all(is_strict_mode_option) && !args.is_empty() => {}
        "command" if args.first().is_some_and(|word| listed("-v -V", &word.text)) => {}
        _ => other(&mut usage, program, args),
    }
    usage
}

fn has_percent_n(format: &Word) -> bool {
    let is_modifier = |c: char| c.is_ascii_digit() || "#'-+ .*hjlLtz".contains(c);
    let mut directives = format.text.split('%').skip(1);
    directives.any(|rest| rest.trim_start_matches(is_modifier).starts_with('n'))
}

/// The arguments of `set -euo pipefail`.
fn is_strict_mode_option(word: &Word) -> bool {
    match word.text.strip_prefix(['-', '+']) {
        Some(letters) => letters.chars().all(|letter| "euxo".contains(letter)),
        None => listed("pipefail errexit nounset xtrace", &word.text),
    }
}

fn search(usage: &mut Usage, spec: Spec, args: &[Word], ripgrep: bool) {
    let options = usage.options(spec, args);
    let has_pattern = options.has("-e --regexp -f --file --files");
    let skipped = usize::from(!has_pattern && options.operands.first().is_some_and(|w| !w.splits));
    let files = &options.operands[skipped..];
    let follows_links = options.has(if ripgrep {
        "-L --follow"
    } else {
        "-R --dereference-recursive"
    });
    // An option that is not understood may be another spelling of these.
    if ripgrep || follows_links || options.has("-r --recursive") || options.unlisted.is_some() {
        usage.add_or_here(Access::Search { follows_links }, files);
    } else {
        usage.add(Access::Read, files);
    }
}

fn find(usage: &mut Usage, args: &[Word]) {
    let is_root = |word: &&Word| !word.text.starts_with('-') && !listed("( !", &word.text);
    let (roots, expression) = args.split_at(args.iter().take_while(is_root).count());
    usage.add_or_here(Access::List, roots);
    let mut words = expression.iter();
    while let Some(word) = words.next() {
        match word.text.as_str() {
            test if listed(FIND_TESTS, test) => {}
            test if listed(FIND_VALUES, test) && words.next().is_some_and(|w| !w.splits) => {}
            "-newer" => usage.add(Access::Look, words.next()),
            action => {
                usage.object_to(&word.shown());
                if action == "-delete" {
                    usage.add_or_here(Access::Write, roots);
                } else if listed("-fprint* -fls", action) {
                    usage.add(Access::Write, words.next());
                }
            }
        }
    }
}

/// Only `sed -n 10,20p` is read-only: other scripts can read, write and run anything.
fn sed(usage: &mut Usage, args: &[Word]) {
    let spec = Spec("-nErsz -e= -f< -i? --quiet --expression= --file< --in-place?");
    let options = usage.options(spec, args);
    let skipped = usize::from(!options.has("-e --expression -f --file"));
    let (script, files) = options
        .operands
        .split_at(skipped.min(options.operands.len()));
    let prints_lines = |c: char| c.is_ascii_digit() || ",$;pq ".contains(c);
    for script in options.values("-e --expression").chain(script) {
        if !script.text.chars().all(prints_lines) {
            usage.object_to(&script.shown());
        }
    }
    usage.add(Access::Read, files);
    if options.has("-f --file") {
        usage.object_to("-f");
    }
    if options.has("-i --in-place") {
        usage.object_to("-i");
        usage.add(Access::Write, files);
    }
}

fn test(usage: &mut Usage, args: &[Word]) {
    let closed = args.last().is_some_and(|last| last.text == "]");
    let args = &args[..args.len() - usize::from(closed)];
    let is_operator = |word: &Word| word.text.starts_with('-') && word.text.len() == 2;
    for (index, word) in args.iter().enumerate() {
        // `-v 'a[$(…)]'` runs a command, and an unknown word may be that `-v`.
        let compared = |next: &Word| listed("= == != =~ < > -eq -ne -lt -le -gt -ge", &next.text);
        let is_operand = !word.splits && args.get(index + 1).is_none_or(compared);
        if listed("-v -R", &word.text) || !word.is_known() && !is_operand {
            usage.object_to(&word.shown());
        } else if is_operator(word) && !listed("-n -z -a -o -t", &word.text) {
            usage.add(Access::Look, args.get(index + 1));
        }
    }
}

fn other(usage: &mut Usage, program: &str, args: &[Word]) {
    usage.object();
    let options = usage.options(Spec("..."), args);
    let operands = options.operands.as_slice();
    match program {
        _ if listed(OTHER_READERS, program) => {
            let script = usize::from(listed("awk gawk jq yq", program) && options.given.is_empty());
            usage.add(Access::Read, operands.iter().skip(script));
        }
        _ if listed(WRITERS, program) => usage.add(Access::Write, operands),
        "cp" | "mv" | "ln" | "install" => copy(usage, program, args),
        "dd" => {
            for (prefix, access) in [("if=", Access::Read), ("of=", Access::Write)] {
                let named = operands.iter().filter(|word| word.text.starts_with(prefix));
                usage
                    .files
                    .extend(named.map(|word| (access, word.tail(prefix.len()))));
            }
        }
        _ => {
            // `--file=x`, `key=x` and curl's `@x`.
            let value = |word: &Word| Some(word.tail(word.text.rfind(['=', '@'])? + 1));
            let values: Vec<Word> = args.iter().filter_map(value).collect();
            usage.add(Access::Mention, operands.iter().chain(&values));
        }
    }
}

fn copy(usage: &mut Usage, program: &str, args: &[Word]) {
    let options = Spec("-tSmog= --target-directory= ...").parse(args);
    let mut sources = options.operands.clone();
    let target = options
        .value("-t --target-directory")
        .cloned()
        .or_else(|| sources.pop());
    usage.add(
        Access::Search {
            follows_links: false,
        },
        &sources,
    );
    usage.add(
        Access::Write,
        sources.iter().filter(|_| program == "mv").chain(&target),
    );
    // The target may be a folder.
    for (source, target) in sources.iter().zip(target.iter().cycle()) {
        let name = source.text.rsplit('/').next().unwrap_or_default();
        let text = format!("{}/{name}", target.text);
        usage.files.push((
            Access::Write,
            Word {
                text,
                ..target.clone()
            },
        ));
    }
}
