//! What model calls used and cost, and limits on that.

mod account;
mod csv;
mod journals;
mod limit;
mod queue;
mod report;

use std::{collections::HashSet, sync::Arc, time::Duration};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_core::{
    BoxError, ConfigError, Extension, Hook, Installer, Run,
    event::CustomEvent,
    point::{Charge, Request, RequestReply},
};

use account::{Account, Level};
pub use limit::Limit;
use limit::Spent;
use queue::Queue;
pub use report::{Query, Report, parse_day, today};
pub use tenon_core::usage::{Total, cost};

/// Last of all, so that it judges the model that will serve the request.
const PRIORITY: i32 = i32::MAX;
/// Without a ledger, opening a user's account reads every journal of the store, once.
const HOOK_TIMEOUT: Duration = Duration::from_secs(600);

/// Stops a run before a request, of any purpose, once a limit has been reached.
///
/// ```
/// use tenon_core::{Agent, Outcome, testing::{ScriptedModel, Turn}};
/// use tenon_standard::budget::{Budget, Limit};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let agent = Agent::builder("helper")
///     .model(ScriptedModel::new([Turn::text("Hello.").and(Turn::usage(900, 200))]))
///     .with(Budget::default().per_day(Limit::tokens(1000)))
///     .build()?;
/// assert_eq!(agent.session("s1").run("Hi").await?.outcome, Outcome::Done);
/// assert_eq!(agent.session("s2").run("Hi").await?.outcome, Outcome::Stopped);
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Copy, Default)]
pub struct Budget {
    limits: [Limit; 4],
}

/// The event `budget_warning`: a budget counts something that it does not know exactly.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct BudgetWarning {
    /// What is unknown, and what is counted instead.
    pub message: String,
}

impl CustomEvent for BudgetWarning {
    const NAME: &'static str = "budget_warning";
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// The most that one run may spend.
    #[schemars(with = "Option<limit::Written>", extend("x-zh" = "单次运行的上限。"))]
    per_run: Option<Limit>,
    /// The most that one session may spend.
    #[schemars(with = "Option<limit::Written>", extend("x-zh" = "单个会话的上限。"))]
    per_session: Option<Limit>,
    /// The most that one user may spend, for all time.
    #[schemars(with = "Option<limit::Written>", extend("x-zh" = "每位用户的累计上限。"))]
    per_user: Option<Limit>,
    /// The most that everyone together may spend in a day.
    #[schemars(with = "Option<limit::Written>", extend("x-zh" = "所有人每天合计的上限。"))]
    per_day: Option<Limit>,
}

impl Budget {
    /// Limits each run.
    pub fn per_run(self, limit: impl Into<Limit>) -> Self {
        self.with(Level::Run, limit.into())
    }

    /// Limits each session, over all its runs.
    pub fn per_session(self, limit: impl Into<Limit>) -> Self {
        self.with(Level::Session, limit.into())
    }

    /// Limits each user, over all their sessions and all time.
    pub fn per_user(self, limit: impl Into<Limit>) -> Self {
        self.with(Level::User, limit.into())
    }

    /// Limits each local day, over everything that uses the store.
    pub fn per_day(self, limit: impl Into<Limit>) -> Self {
        self.with(Level::Day, limit.into())
    }

    fn with(mut self, level: Level, limit: Limit) -> Self {
        self.limits[level as usize] = limit;
        self
    }

    fn limits(&self) -> impl Iterator<Item = (Level, Limit)> + use<> {
        let all = Level::ALL.into_iter().zip(self.limits);
        all.filter(|(_, limit)| *limit != Limit::default())
    }

    /// The reason to stop the request, if there is one.
    async fn refusal(
        &self,
        request: &Request,
        run: &Run,
        day: &Queue,
    ) -> Result<Option<String>, BoxError> {
        if request.settled {
            return Ok(None);
        }
        if run.is_replay() {
            run.cannot_replay("what had been spent by then is not in this journal");
            return Ok(None);
        }
        // A preset that does not exist gets its own error, and costs nothing.
        let Ok(model) = run.model_info(Some(&request.model)) else {
            return Ok(None);
        };
        let is_priced = model.reports_cost
            || model
                .price
                .is_some_and(|price| price.input.and(price.output).is_some());
        for (level, limit) in self.limits() {
            if limit.money.is_some() && !is_priced {
                return Ok(Some(format!(
                    "ext.budget.{} limits money, but the price of model `{}` is unknown: give its \
                     preset `price = {{ input = …, output = … }}` (0 if it is free), or limit \
                     `tokens` or `calls` instead",
                    level.key(),
                    request.model
                )));
            }
        }
        self.admit(run, day).await
    }

    /// Counts the call before it is made, so that neither a crash nor a concurrent process can go
    /// past a limit on calls.
    async fn admit(&self, run: &Run, day: &Queue) -> Result<Option<String>, BoxError> {
        let mut admitted = Vec::new();
        for (level, limit) in self.limits() {
            let account = Account::new(level, run)?;
            let reached = match level {
                Level::Day => day.admit(&account, limit).await?,
                _ => account.admit(limit, 1).await?.err(),
            };
            let Some(how) = reached else {
                admitted.push((account, limit));
                continue;
            };
            for (account, limit) in admitted {
                account.give_back(limit, 1).await?;
            }
            return Ok(Some(used_up(level, &how, run)));
        }
        Ok(None)
    }

    async fn charge(&self, charge: &Charge, run: &Run, day: &Queue) -> Result<(), BoxError> {
        if run.is_replay() {
            return Ok(());
        }
        let (used, guess) = Spent::of(&charge.record, charge.estimate);
        for (level, limit) in self.limits() {
            let calls = u64::from(limit.calls.is_none());
            let more = Spent { calls, ..used };
            let account = Account::new(level, run)?;
            let unbilled = account.unbilled(charge, more).await?;
            match level {
                Level::Day => day.add(&account, unbilled).await?,
                _ => account.add(unbilled).await?,
            }
        }
        let depends_on_guess = |(_, limit): (Level, Limit)| {
            limit.money.is_some() || limit.tokens.is_some() && charge.estimate.is_some()
        };
        match guess.filter(|_| self.limits().any(depends_on_guess)) {
            Some(guess) => warn(run, format!("model `{}`: {guess}", charge.record.model)),
            None => Ok(()),
        }
    }
}

fn used_up(level: Level, how: &str, run: &Run) -> String {
    let owner = level.owner(run);
    let key = level.key();
    format!("{owner} budget is used up: {how} (ext.budget.{key})")
}

#[derive(Default)]
struct Warned(Mutex<HashSet<String>>);

/// Journals and announces `message`, once in a run.
fn warn(run: &Run, message: String) -> Result<(), BoxError> {
    let warned = run.outermost().run_scratch::<Warned>();
    let is_new = warned.0.lock().insert(message.clone());
    if is_new {
        let warning = BudgetWarning { message };
        run.record(BudgetWarning::NAME, &warning)?;
        run.emit(&warning)?;
    }
    Ok(())
}

impl Extension for Budget {
    fn name(&self) -> &str {
        "budget"
    }

    fn install(mut self, ext: &mut Installer) -> Result<(), BoxError> {
        let Config {
            per_run,
            per_session,
            per_user,
            per_day,
        } = ext.config()?;
        for (level, given) in Level::ALL
            .into_iter()
            .zip([per_run, per_session, per_user, per_day])
        {
            let limit = &mut self.limits[level as usize];
            *limit = given.unwrap_or(*limit);
            if limit
                .money
                .is_some_and(|money| !(0.0..f64::INFINITY).contains(&money))
            {
                let why = "an amount of money must be a number from 0 up";
                return Err(ConfigError::new([level.key()], why).into());
            }
        }
        // Defined even without limits, since scripts and processes may name them.
        ext.define::<Charge>().define_event::<BudgetWarning>();
        if self.limits().next().is_none() {
            return Ok(());
        }
        let hook = Hook::new()
            .always()
            .priority(PRIORITY)
            .timeout(HOOK_TIMEOUT);
        let day = Arc::new(Queue::default());
        let charged_day = day.clone();
        ext.on_with(hook, async move |request: &Request, run: Run| {
            let refusal = self.refusal(request, &run, &day).await?;
            Ok(refusal.map(RequestReply::stop))
        });
        ext.on_with(hook, async move |charge: &Charge, run: Run| {
            self.charge(charge, &run, &charged_day).await
        });
        Ok(())
    }
}
