//! `tenon ext add`.

use tenon_agent::setup::Setup;

use super::{
    candidate::{Candidate, is_granted},
    change::{self, ChangeLock},
    check, grants,
    offers::{self, Offer},
    source::Source,
};
use crate::{
    args::Common,
    exit::{Exit, Failure},
    terminal,
};

/// Nobody reads the permissions of more at once.
const MOST_UNCHOSEN: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// An extension or a Claude Code plugin, or a folder or git repository with one or several
    #[arg(value_name = "FOLDER|FILE|GIT_URL", value_hint = clap::ValueHint::AnyPath)]
    source: String,
    /// A branch, tag or commit of the repository
    #[arg(long)]
    rev: Option<String>,
    /// Of several, install just these
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    only: Vec<String>,
    /// Install it under this name
    #[arg(long)]
    name: Option<String>,
    /// Install it in this project, not in your own folder
    #[arg(long)]
    project: bool,
    /// Grant what it asks for without a question
    #[arg(long, short)]
    yes: bool,
}

pub async fn run(common: &Common, setup: &Setup, args: &Args) -> Result<Exit, Failure> {
    let location = change::destination(setup, args.project)?;
    let config = check::without_storage(setup).skip_changed().read()?;
    let source = Source::fetch(&args.source, args.rev.clone()).await?;
    let offers = offers::of(&source)?;
    let mut candidates: Vec<Candidate> = Vec::new();
    for offer in chosen(&offers, args)? {
        let name = args.name.as_ref().unwrap_or(&offer.name);
        let advice = match offers.len() {
            1 => "Choose another with --name",
            _ => "Choose with --only, and rename one with --name",
        };
        let checked = change::check_name(setup, &location, name);
        checked.map_err(|failure| Failure::usage(format!("{failure}. {advice}")))?;
        if candidates.iter().any(|other| other.name == *name) {
            let why = format!("it has two extensions called `{name}`: add each by its path");
            return Err(Failure::usage(why));
        }
        let mut candidate = Candidate::new(&source, offer, name, &config)?;
        candidate.origin.part = Some(offer.name.clone()).filter(|_| offer.path != source.root);
        candidates.push(candidate);
    }

    for candidate in &candidates {
        grants::show(&format!(
            "`{}`, from {}",
            candidate.name, source.origin.source
        ));
        let commit = source
            .origin
            .commit
            .iter()
            .map(|id| format!("Commit: {id}"));
        for line in commit.chain(candidate.grants.lines.iter().cloned()) {
            grants::show(&format!("  {line}"));
        }
    }
    let question = match candidates.len() {
        1 => "Install it?".to_owned(),
        count => format!("Install these {count}? (--only chooses some)"),
    };
    if !is_granted(&question, args.yes).await? {
        return Err(Failure::failed("not installed"));
    }

    // One by one, since a later one may use a point that an earlier one defines.
    let mut reports = Vec::new();
    for mut candidate in candidates {
        candidate.make_ready(setup, &config).await?;
        let mut change = ChangeLock::begin(setup);
        let folder = candidate.folder.path();
        let path = change::install(&mut change, folder, &candidate.main, &location)?;
        change.warn_if_untrusted(&location);
        let (json, text) = candidate.report("Installed", &path);
        if !common.json {
            terminal::print_text(&text)?;
        }
        reports.push(json);
    }
    if common.json {
        match reports.as_slice() {
            [one] => terminal::print_json(one)?,
            several => terminal::print_json(&several)?,
        }
    }
    Ok(Exit::Done)
}

fn chosen<'a>(offers: &'a [Offer], args: &Args) -> Result<Vec<&'a Offer>, Failure> {
    let names: Vec<_> = offers.iter().map(|offer| offer.name.as_str()).collect();
    let listed = names.join(", ");
    if let Some(unknown) = args.only.iter().find(|it| !names.contains(&it.as_str())) {
        return Err(Failure::usage(format!(
            "it has no `{unknown}`, but these: {listed}"
        )));
    }
    let is_chosen = |offer: &&Offer| args.only.is_empty() || args.only.contains(&offer.name);
    let chosen: Vec<_> = offers.iter().filter(is_chosen).collect();
    let is_too_many = args.only.is_empty() && chosen.len() > MOST_UNCHOSEN;
    if is_too_many || args.name.is_some() && chosen.len() > 1 {
        let why = format!("it has several extensions, so choose with --only: {listed}");
        return Err(Failure::usage(why));
    }
    Ok(chosen)
}
