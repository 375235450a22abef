//! The ledger of a [`MemoryStore`](super::MemoryStore).

use std::{
    collections::{BTreeMap, HashMap, btree_map::Entry},
    ops::Range,
};

use super::{QUARTER, Spending, SpendingFilter, Sum};

type Key = (u64, String);

#[derive(Default)]
pub(super) struct MemoryLedger {
    all: BTreeMap<Key, Spending>,
    /// Those of each session that has not been deleted.
    by_session: HashMap<String, Vec<Key>>,
    by_user: HashMap<String, Sum>,
    by_quarter: BTreeMap<u64, Sum>,
}

impl MemoryLedger {
    pub fn add(&mut self, spending: &Spending) {
        let key = (spending.at, spending.id.clone());
        let Entry::Vacant(place) = self.all.entry(key.clone()) else {
            return;
        };
        place.insert(spending.clone());
        let of_session = self.by_session.entry(spending.session.clone());
        of_session.or_default().push(key);
        let of_user = self.by_user.entry(spending.user.clone());
        of_user.or_default().add(&spending.total);
        let of_quarter = self.by_quarter.entry(spending.at / QUARTER);
        of_quarter.or_default().add(&spending.total);
    }

    pub fn forget_session(&mut self, session: &str) {
        self.by_session.remove(session);
    }

    pub fn list(&self, filter: &SpendingFilter) -> Vec<Spending> {
        let is_wanted = |spending: &&Spending| filter.matches(spending);
        let Some(session) = &filter.session else {
            let since = self.all.range((filter.from, String::new())..);
            let since = since.map(|(_, spending)| spending);
            return since.filter(is_wanted).cloned().collect();
        };
        let keys = self.by_session.get(session).into_iter().flatten();
        let found = keys.filter_map(|key| self.all.get(key));
        found.filter(is_wanted).cloned().collect()
    }

    pub fn sum_of_user(&self, user: &str) -> Sum {
        self.by_user.get(user).copied().unwrap_or_default()
    }

    pub fn sum_in(&self, time: Range<u64>) -> Sum {
        let since = self.by_quarter.range(time.start / QUARTER..);
        let quarters = since.take_while(|(quarter, _)| **quarter < time.end / QUARTER);
        quarters.fold(Sum::default(), |sum, (_, more)| Sum {
            calls: sum.calls + more.calls,
            tokens: sum.tokens.saturating_add(more.tokens),
            cost: sum.cost + more.cost,
            partial: sum.partial + more.partial,
        })
    }
}
