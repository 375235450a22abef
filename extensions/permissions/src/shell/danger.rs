//! Commands that deserve a warning in the question.

use super::options::Spec;
use super::{Command, git};
use crate::word_list::listed;

const PROGRAMS: &[(&str, &str)] = &[
    ("sudo doas su pkexec run0 runuser", "runs as another user"),
    (
        "mkfs* mke2fs mkswap newfs* wipefs fdisk sfdisk cfdisk gdisk sgdisk parted blkdiscard",
        "can erase a disk",
    ),
    ("dd", "can overwrite a disk or a file"),
    ("shred", "destroys files for good"),
    ("shutdown reboot halt poweroff", "stops the machine"),
    ("killall pkill", "ends processes by name"),
];

/// What makes the command dangerous, as the end of a sentence.
pub(crate) fn danger(command: &Command) -> Option<&'static str> {
    let program = command.program();
    if let Some((_, why)) = PROGRAMS.iter().find(|(names, _)| listed(names, program)) {
        return Some(why);
    }
    let args = match program {
        "git" => &git::global_options(&command.args).operands,
        _ => &command.args,
    };
    let options = Spec("...").parse(args);
    // GNU programs and git take any clear start of a long option.
    let has = |short: &str, long: &str| {
        let shortens = |name: &str| name.len() > 2 && long.starts_with(name);
        options.has(short) || options.given.iter().any(|given| shortens(&given.name))
    };
    let operand = |list| options.operands.iter().any(|word| listed(list, &word.text));
    let first = args.first().map_or("", |word| &word.text);
    Some(match (program, first) {
        ("rm", _) if has("-r -R", "--recursive") => "deletes whole folders",
        ("find", _) if args.iter().any(|word| word.text == "-delete") => "deletes what it finds",
        ("chmod" | "chown" | "chgrp", _) if has("-R", "--recursive") => "changes whole folders",
        ("rsync", _) if args.iter().any(|word| word.text.starts_with("--del")) => "deletes files",
        ("kill", _) if args.last().is_some_and(|word| word.text == "-1") => "ends every process",
        ("crontab", _) if options.has("-r") => "deletes all scheduled jobs",
        ("git", "clean") if !has("-n", "--dry-run") => "deletes untracked files",
        ("git", "reset") if has("", "--hard") => "discards uncommitted work",
        ("git", "push")
            if has("-f", "--force-with-lease") || has("", "--mirror") || operand("+*") =>
        {
            "can overwrite a remote's history"
        }
        _ => return None,
    })
}

/// Whether an absolute path is a device, or a switch of the kernel's.
pub(crate) fn is_device(path: &str) -> bool {
    listed("/dev/* /proc/sys* /sys/*", path)
        && !listed("/dev/null /dev/shm/* /dev/fd/* /dev/std*", path)
}
