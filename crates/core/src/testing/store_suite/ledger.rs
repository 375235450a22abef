//! The ledger. A store need not have one.

use super::fixture::{AWKWARD, Checked, Fixture, RACERS, batch, same};
use crate::{
    clock,
    store::{QUARTER, Spending, SpendingFilter},
    usage::Total,
};

super::checks![
    spending_counts_once_however_often_it_is_added,
    an_append_adds_what_its_batch_spent,
    spending_is_found_by_time_user_model_and_session,
    spending_outlasts_its_session_and_is_no_part_of_a_namesake,
];

/// The start of a quarter that no other check uses.
fn own_time(f: &Fixture) -> u64 {
    clock::fingerprint(&f.id) % 1_000_000 * 4 * QUARTER
}

fn spending(f: &Fixture, id: &str, at: u64) -> Spending {
    Spending {
        id: f.name(id),
        at,
        user: f.name(AWKWARD),
        model: f.name("model"),
        session: f.id.clone(),
        total: Total {
            calls: 1,
            input: Some(10),
            cache_read: Some(5),
            cost: Some(0.25),
            uncounted: 1,
            unpriced: 1,
            ..Total::default()
        },
    }
}

async fn add(f: &Fixture, spending: &Spending) -> Checked {
    let ledger = f.store.ledger().ok_or("only one of them has a ledger")?;
    Ok(ledger.add(spending).await?)
}

async fn total(f: &Fixture, narrow: impl FnOnce(&mut SpendingFilter)) -> Checked<Total> {
    let mut filter = SpendingFilter::default();
    narrow(&mut filter);
    let ledger = f.other.ledger().ok_or("only one of them has a ledger")?;
    let mut total = Total::default();
    for found in ledger.list(&filter).await? {
        if found.user.starts_with(&f.id) {
            total.merge(&found.total);
        }
    }
    Ok(total)
}

async fn an_append_adds_what_its_batch_spent(f: Fixture) -> Checked {
    if f.store.ledger().is_none() {
        return Ok(());
    }
    let mut spending_batch = batch(1, 1);
    spending_batch.spent = vec![spending(&f, "a", own_time(&f))];
    f.write(&f.id, spending_batch).await?;
    let of_session = total(&f, |filter| filter.session = Some(f.id.clone())).await?;
    same("the session's calls", of_session.calls, 1)
}

async fn spending_counts_once_however_often_it_is_added(f: Fixture) -> Checked {
    let Some(ledger) = f.other.ledger() else {
        return Ok(());
    };
    let at = own_time(&f);
    let before = ledger.sum_in(at..at + QUARTER).await?;
    let racing = f.race(move |f, n| async move {
        add(&f, &spending(&f, "shared", at)).await?;
        add(&f, &spending(&f, &n.to_string(), at + n)).await
    });
    racing.await?;
    let calls = RACERS + 1;
    let mut expected = Total::default();
    (0..calls).for_each(|_| expected.merge(&spending(&f, "", at).total));
    same("the list", total(&f, |_| {}).await?, expected)?;
    let sum = ledger.sum_of_user(&f.name(AWKWARD)).await?;
    let found = (sum.calls, sum.tokens, Some(sum.cost), sum.partial);
    same(
        "the user's",
        found,
        (calls, 15 * calls, expected.cost, calls),
    )?;
    same("another's", ledger.sum_of_user(&f.id).await?.calls, 0)?;
    add(&f, &spending(&f, "early", at.saturating_sub(1))).await?;
    add(&f, &spending(&f, "late", at + QUARTER)).await?;
    let after = ledger.sum_in(at..at + QUARTER).await?;
    same("the quarter's", after.calls - before.calls, calls)
}

async fn spending_is_found_by_time_user_model_and_session(f: Fixture) -> Checked {
    if f.other.ledger().is_none() {
        return Ok(());
    }
    let at = own_time(&f);
    let mut others = spending(&f, "c", at + 2 * QUARTER);
    others.user = f.name("bo");
    others.model = f.name("cheap");
    others.session = f.name("other");
    add(&f, &spending(&f, "a", at)).await?;
    add(&f, &spending(&f, "b", at + QUARTER)).await?;
    add(&f, &others).await?;
    let found = [
        total(&f, |only| only.from = at + QUARTER).await?,
        total(&f, |only| only.before = Some(at + QUARTER)).await?,
        total(&f, |only| only.user = Some(f.name(AWKWARD))).await?,
        total(&f, |only| only.model = Some(f.name("cheap"))).await?,
        total(&f, |only| only.session = Some(f.id.clone())).await?,
        total(&f, |only| only.user = Some("%".to_owned())).await?,
    ];
    same("the calls", found.map(|it| it.calls), [2, 1, 2, 1, 2, 0])
}

async fn spending_outlasts_its_session_and_is_no_part_of_a_namesake(f: Fixture) -> Checked {
    let Some(ledger) = f.other.ledger() else {
        return Ok(());
    };
    f.write(&f.id, batch(1, 1)).await?;
    add(&f, &spending(&f, "a", own_time(&f))).await?;
    f.store.delete(&f.id).await?;
    add(&f, &spending(&f, "b", own_time(&f))).await?;
    same("in all", total(&f, |_| {}).await?.calls, 2)?;
    let sum = ledger.sum_of_user(&f.name(AWKWARD)).await?;
    same("the user's", sum.calls, 2)?;
    let of_session = total(&f, |only| only.session = Some(f.id.clone()));
    same("the new session's", of_session.await?.calls, 1)
}
