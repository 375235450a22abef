//! Finding a session's processes in `/proc`.

use std::{collections::BTreeSet, fs};

use libc::pid_t;

struct Process {
    id: pid_t,
    alive: bool,
    parent: pid_t,
    group: pid_t,
}

pub(super) fn in_session(leader: pid_t) -> impl Iterator<Item = pid_t> {
    // SAFETY: takes no pointers.
    all().filter(move |&id| unsafe { libc::getsid(id) } == leader)
}

/// Whether the session has a process that is more than an exit status waiting to be collected.
pub(crate) fn any_alive(leader: pid_t) -> bool {
    in_session(leader).filter_map(read).any(|p| p.alive)
}

/// The groups, other than the leader's, of the session's processes and of their descendants.
pub(crate) fn other_groups(leader: pid_t) -> BTreeSet<pid_t> {
    let mut family: BTreeSet<_> = in_session(leader).collect();
    let mut groups = BTreeSet::new();
    if family.is_empty() {
        return groups;
    }
    let mut rest: Vec<_> = all().filter_map(read).collect();
    while let Some(at) = rest
        .iter()
        .position(|p| family.contains(&p.id) || family.contains(&p.parent))
    {
        let member = rest.swap_remove(at);
        family.insert(member.id);
        groups.insert(member.group);
    }
    groups.remove(&leader);
    groups
}

fn all() -> impl Iterator<Item = pid_t> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn read(id: pid_t) -> Option<Process> {
    let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
    // The name comes before, in brackets, and may hold anything.
    let stat = String::from_utf8_lossy(&stat);
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    Some(Process {
        id,
        alive: !matches!(fields.next()?, "Z" | "X"),
        parent: fields.next()?.parse().ok()?,
        group: fields.next()?.parse().ok()?,
    })
}
