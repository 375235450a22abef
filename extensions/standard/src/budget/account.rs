//! Where the spending of a run, a session, a user or a day is kept.

use chrono::Local;
use parking_lot::Mutex;
use tenon_core::{BoxError, Run, Scope, State};

use super::{
    Total,
    limit::Spent,
    report::{Found, Query, each_record},
    warn,
};

/// Not an agent's name, so that all the agents of a store share one day.
const EVERY_AGENT: &str = "*";

/// What a limit applies to.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Per {
    Run,
    Session,
    User,
    Day,
}

impl Per {
    pub const ALL: [Self; 4] = [Self::Run, Self::Session, Self::User, Self::Day];

    pub fn key(self) -> &'static str {
        ["per_run", "per_session", "per_user", "per_day"][self as usize]
    }

    pub fn whose(self, run: &Run) -> String {
        match self {
            Self::Run => "this run's".into(),
            Self::Session => "this session's".into(),
            Self::User => format!("user `{}`'s", tenon_text::one_line(&run.user().id, 80)),
            Self::Day => "today's".into(),
        }
    }
}

/// The accounts of work outside any session, which ends with its process.
#[derive(Default)]
struct Unstored(Mutex<[Spent; 2]>);

pub(super) struct Account {
    per: Per,
    /// The run that pays: for a sub-agent, the one that it works for.
    run: Run,
    /// Where it is stored, if it is.
    place: Option<(State, String)>,
    query: Query,
}

impl Account {
    pub fn new(per: Per, run: &Run) -> Self {
        let run = run.outermost();
        let mut query = Query::default();
        // A sub-agent's own budget must not charge the accounts that its parent's charges too.
        let spent = match run.parent() {
            Some(_) => format!("spent by {}", run.host().agent_name()),
            None => "spent".into(),
        };
        let place = match per {
            Per::Run | Per::Session if run.session().is_empty() => None,
            Per::Run | Per::Session => {
                query.session = Some(run.session().to_owned());
                let key = match per {
                    Per::Run => format!("{spent}:{}", run.id()),
                    _ => spent,
                };
                Some((run.state(Scope::Session), key))
            }
            Per::User => Some((run.state(Scope::User), spent)),
            Per::Day => {
                let today = *query.since.insert(Local::now().date_naive());
                let state = run.host().state(Scope::Agent, EVERY_AGENT);
                Some((state, format!("{spent}:{today}")))
            }
        };
        Self {
            per,
            run,
            place,
            query,
        }
    }

    /// What has been spent. A new account starts from what the journals have.
    pub async fn read(&self) -> Result<Spent, BoxError> {
        let Some((state, key)) = &self.place else {
            return Ok(self.unstored(|spent| spent));
        };
        if let Some(spent) = state.get(key).await? {
            return Ok(spent);
        }
        // Everyone opens an account before charging it, so the first to do so can have read
        // nothing that is charged too.
        let before = self.journaled().await?;
        Ok(state.update(key, |spent| spent.unwrap_or(before)).await?)
    }

    /// Changes it atomically. If another process gets in between, `change` is called again.
    pub async fn update(&self, mut change: impl FnMut(Spent) -> Spent) -> Result<(), BoxError> {
        let Some((state, key)) = &self.place else {
            self.unstored(change);
            return Ok(());
        };
        let read = self.read().await?;
        state
            .update(key, |spent| change(spent.unwrap_or(read)))
            .await?;
        Ok(())
    }

    fn unstored(&self, change: impl FnOnce(Spent) -> Spent) -> Spent {
        let accounts = self.run.run_scratch::<Unstored>();
        let spent = &mut accounts.0.lock()[self.per as usize];
        *spent = change(*spent);
        *spent
    }

    async fn journaled(&self) -> Result<Spent, BoxError> {
        let run = &self.run;
        let mut spent = Spent::default();
        let mut total = Total::default();
        let is_new_run = self.per == Per::Run && run.info().step <= 1;
        if is_new_run || run.parent().is_some() {
            return Ok(spent);
        }
        let is_own = |found: &Found<'_>| match self.per {
            Per::Run => found.run == run.id(),
            Per::User => found.record.user == run.user().id,
            Per::Session | Per::Day => true,
        };
        each_record(&*run.host().store()?, &self.query, |found| {
            if is_own(&found) {
                spent = spent.plus(Spent::of(found.record, None).0);
                total.add(found.record);
            }
        })
        .await?;
        if total.is_partial() {
            let whose = self.per.whose(run);
            let unknown = total.unpriced.max(total.uncounted);
            let message = format!(
                "{whose} budget starts from a partial sum: the cost of {unknown} earlier call(s) \
                 is unknown"
            );
            warn(run, message)?;
        }
        Ok(spent)
    }
}
