//! `tenon store copy`: moves sessions and state from one store to another.

use tenon_agent::{postgres::Counts, setup::StorePlace};
use tenon_text::one_line;

use crate::{
    args::Common,
    exit::{Exit, Failure},
    interrupt::Interrupt,
    launch, terminal,
};

pub async fn run(common: &Common, from: &str, to: &str) -> Result<Exit, Failure> {
    let setup = launch::setup(common)?;
    let place = |name: &str, text: &str| {
        let place = setup.store_place(text, setup.folder());
        place.map_err(|why| Failure::usage(format!("{name}: {why}")))
    };
    let from = place("FROM", from)?;
    let to = place("TO", to)?;
    if let StorePlace::File(path) = &from
        && !path.is_file()
    {
        let why = format!("FROM: there is no file {}", path.display());
        return Err(Failure::usage(why));
    }
    let from = from.open()?;
    let to = to.open()?;
    let copied = Interrupt::listen()?.or_cancel(from.copy_to(&to)).await??;
    if common.json {
        terminal::print_json(&copied)?;
    } else {
        let counts = |c: Counts| format!("{} copied, {} there already", c.copied, c.present);
        let sessions = counts(copied.sessions);
        let state = counts(copied.state);
        let calls = counts(copied.ledger);
        let heading = one_line(&format!("From {from} to {to}"), 1000);
        terminal::print(&format!(
            "{heading}\nSessions: {sessions}\nValues of state: {state}\nModel calls: {calls}\n"
        ))?;
        for problem in &copied.problems {
            terminal::warn(one_line(problem, 1000));
        }
        if copied.problems.is_empty() {
            terminal::print("Verified: the target has all that the source has.\n")?;
        }
    }
    match copied.problems.len() {
        0 => Ok(Exit::Done),
        n => Err(Failure::failed(format!(
            "the copy is not whole: {n} left out"
        ))),
    }
}
