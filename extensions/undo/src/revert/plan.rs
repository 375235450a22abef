//! Deciding, path by path, how far back it is safe to go.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    path::Path,
};

use super::moved;
use crate::{
    change::{Change, Doubt},
    git::{self, Role},
    state::{Gap, State},
    tree::Entry,
};

/// Each path's changes, oldest first.
pub(super) type Chains<'a> = BTreeMap<&'a Path, Vec<&'a Change>>;
/// What is at each of those paths now.
pub(super) type Present<'a> = HashMap<&'a Path, Entry>;

/// Why a path is not taken all the way back.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Obstacle {
    ChangedSince,
    ChangedBetween,
    Doubt(Doubt),
    RepositoryChanged,
    Uncovered(Gap),
    HoldsOthers,
    OnlyCopy,
    NoFolder,
    Failed(String),
}

impl Obstacle {
    pub fn reason(&self) -> String {
        match self {
            Self::ChangedSince => "you changed it since".into(),
            Self::ChangedBetween => "you had changed it in between".into(),
            Self::Doubt(doubt) => doubt.reason().into(),
            Self::RepositoryChanged => "git's refs or index have changed since".into(),
            Self::Uncovered(gap) => format!("undo does not cover what {}", gap.reason()),
            Self::HoldsOthers => "it holds other files".into(),
            Self::OnlyCopy => "it came from a file that cannot be put back".into(),
            Self::NoFolder => "its folder is gone".into(),
            Self::Failed(why) => format!("it cannot be written ({why})"),
        }
    }

    pub fn yields_to_force(&self) -> bool {
        match self {
            Self::ChangedSince | Self::ChangedBetween | Self::RepositoryChanged => true,
            Self::Doubt(doubt) => *doubt != Doubt::MovedIn,
            _ => false,
        }
    }
}

/// Where one path is to go.
pub(super) struct Decision<'a> {
    /// Its latest change.
    pub change: &'a Change,
    pub target: State,
    pub obstacle: Option<Obstacle>,
}

struct Walk {
    target: State,
    /// With the time of the change that could not be taken back.
    stop: Option<(Obstacle, i64)>,
}

pub(super) fn chains(changes: &[Change]) -> Chains<'_> {
    let mut chains = Chains::new();
    for change in changes {
        chains.entry(&change.path).or_default().push(change);
    }
    chains
}

/// Decides for each path, in their order. With `force`, the user's changes are no obstacle.
pub(super) fn decide<'a>(
    chains: &Chains<'a>,
    present: &Present<'a>,
    force: bool,
) -> Vec<Decision<'a>> {
    let cutoffs = cutoffs(chains, present, force);
    let mut decisions = Vec::new();
    for (path, chain) in chains {
        let (Some(first), Some(&change)) = (chain.first(), chain.last()) else {
            continue;
        };
        let now = &present[path];
        let mut chain = chain.clone();
        let repository = change.repository.as_deref();
        let cutoff = repository.and_then(|repository| cutoffs.get(repository));
        if let Some(repository) = repository.filter(|it| git::role(it, path) == Role::Object) {
            let made = chains.get(repository).and_then(|chain| chain.first());
            let goes_whole = cutoff.is_none() && made.is_some_and(|it| it.before.is_missing());
            chain.retain(|change| goes_whole || !change.before.is_missing());
        }
        let whole = walk(&chain, now, force);
        let mut obstacle = whole.stop.map(|(obstacle, _)| obstacle);
        let mut target = whole.target;
        if let Some((repository, cutoff)) = repository.zip(cutoff)
            && !is_safe_alone(repository, path, now)
        {
            chain.retain(|change| change.at > *cutoff);
            let later = walk(&chain, now, force).target;
            if later != target {
                obstacle = obstacle.or(Some(Obstacle::RepositoryChanged));
            }
            target = later;
        }
        // What has no copy is never removed.
        let gap_of_folder = change.after.gap().filter(|_| now.state.is_folder());
        let earlier_gap = earlier_gap(chains, path).filter(|_| !now.state.is_missing());
        if let Some(gap) = now.state.gap().or(gap_of_folder).or(earlier_gap)
            && gap != Gap::Special
            && target.is_missing()
        {
            obstacle = Some(Obstacle::Uncovered(gap));
            target = now.state.clone();
        }
        let was_special = first.before.gap() == Some(Gap::Special);
        decisions.push(Decision {
            change,
            obstacle: obstacle.filter(|_| target != first.before && !was_special),
            target,
        });
    }
    moved::keep_stranded(&mut decisions, chains, present);
    decisions
}

/// Why there is no copy of what was at `path` or around it at first. What is there now may be that,
/// put aside and brought back.
fn earlier_gap(chains: &Chains<'_>, path: &Path) -> Option<Gap> {
    let gap_at = |path: &Path| chains.get(path)?.first()?.before.gap();
    path.ancestors().find_map(gap_at)
}

/// Goes back through `chain` for as long as each change left what the next one found.
fn walk(chain: &[&Change], now: &Entry, force: bool) -> Walk {
    let mut target = now.state.clone();
    let mut state = match chain.last() {
        Some(last) if is_what_was_seen(now, &last.after) => &last.after,
        _ => &now.state,
    };
    for change in chain.iter().rev() {
        let is_restorable = |doubt: &Doubt| doubt.allows_restoring() && change.after.is_missing();
        // It cannot go back to where it was, so not even force removes it.
        let is_only_copy = change.doubt == Some(Doubt::MovedIn);
        let obstacle = if force && !is_only_copy || *state == change.before {
            None
        } else if *state == change.after {
            change
                .doubt
                .filter(|it| !is_restorable(it))
                .map(Obstacle::Doubt)
        } else if let Some(gap) = state.gap().or(change.after.gap()) {
            Some(Obstacle::Uncovered(gap))
        } else if target == now.state {
            Some(Obstacle::ChangedSince)
        } else {
            Some(Obstacle::ChangedBetween)
        };
        if let Some(obstacle) = obstacle {
            let stop = Some((obstacle, change.at));
            return Walk { target, stop };
        }
        state = &change.before;
        if state.gap().is_none() {
            target = state.clone();
        }
    }
    let gap = chain
        .first()
        .and_then(|first| Some((first.before.gap()?, first.at)));
    let stop = gap.map(|(gap, at)| (Obstacle::Uncovered(gap), at));
    Walk { target, stop }
}

/// What had no copy when it was seen can be told only by its stamp.
fn is_what_was_seen(now: &Entry, seen: &State) -> bool {
    matches!(seen, State::Uncovered(_, stamp) if *stamp == now.stamp)
}

/// For each repository that someone else has used too, the time until which its state stays. A
/// branch from before their commit with an index from after it would be neither's.
fn cutoffs<'a>(chains: &Chains<'a>, present: &Present<'a>, force: bool) -> HashMap<&'a Path, i64> {
    let mut cutoffs = HashMap::new();
    for (path, chain) in chains.iter().filter(|_| !force) {
        let (Some(first), Some(&last)) = (chain.first(), chain.last()) else {
            continue;
        };
        let Some(repository) = last.repository.as_deref() else {
            continue;
        };
        let now = &present[path];
        let is_own_pointer = git::role(repository, path) == Role::Pointer
            && !last.before.is_folder()
            && !last.after.is_folder()
            && last.doubt != Some(Doubt::OtherWorktree);
        let cutoff = if *path == repository && first.before.is_missing() {
            has_other_files(&repository.join("refs"), chains).then_some(i64::MAX)
        } else if !is_own_pointer {
            None
        } else if now.state != last.after {
            // Even a ref whose file is gone again may have moved on, into `packed-refs`.
            Some(i64::MAX)
        } else {
            walk(chain, now, false).stop.map(|(_, at)| at)
        };
        if let Some(cutoff) = cutoff {
            let latest = cutoffs.entry(repository).or_insert(cutoff);
            *latest = cutoff.max(*latest);
        }
    }
    cutoffs
}

/// Whether a part of a repository can be put back whatever has become of the rest: one that is
/// gone, and without which commits would be lost.
fn is_safe_alone(repository: &Path, path: &Path, now: &Entry) -> bool {
    match git::role(repository, path) {
        Role::Object => true,
        Role::Pointer => now.state.is_missing() && !git::is_packed(repository, path),
        Role::Other => now.state.is_missing() && path.starts_with(repository.join("logs")),
    }
}

fn has_other_files(folder: &Path, chains: &Chains<'_>) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| {
        let path = entry.path();
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        !chains.contains_key(&*path) || is_folder && has_other_files(&path, chains)
    })
}
