//! One writer at a time, and fencing.

use futures_util::{FutureExt, future::join};

use super::fixture::{Checked, Fixture, RACERS, batch, entries, is_busy, same};
use crate::store::{Digest, StoreError};

super::checks![
    a_second_writer_is_refused_until_the_lease_is_dropped,
    of_writers_that_ask_at_once_one_gets_the_lease,
    writers_that_take_turns_lose_nothing,
    a_dropped_request_for_a_lease_holds_nothing,
    a_revoked_writer_writes_nothing_and_frees_nothing,
    revoking_touches_no_other_writer,
    nothing_is_appended_once_revoke_returns,
];

async fn a_second_writer_is_refused_until_the_lease_is_dropped(f: Fixture) -> Checked {
    let first = f.store.lease(&f.id).await?;
    is_busy("the same store", f.store.lease(&f.id).await, &f.id)?;
    is_busy("the other store", f.other.lease(&f.id).await, &f.id)?;
    first.append(batch(1, 1)).await?;
    drop(first);
    f.other.lease(&f.id).await?.append(batch(2, 1)).await?;
    same("the journal", f.journal().await?, entries(1..=2))
}

async fn of_writers_that_ask_at_once_one_gets_the_lease(f: Fixture) -> Checked {
    for _ in 0..5 {
        let asked = f.race(async |f, _| match f.store.lease(&f.id).await {
            Err(StoreError::Busy(_)) => Ok(None),
            leased => Ok(Some(leased?)),
        });
        same("leases given", asked.await?.iter().flatten().count(), 1)?;
    }
    Ok(())
}

async fn writers_that_take_turns_lose_nothing(f: Fixture) -> Checked {
    let turns = f.race(async |f, _| {
        let lease = loop {
            match f.store.lease(&f.id).await {
                Err(StoreError::Busy(_)) => {
                    tokio::time::sleep(std::time::Duration::from_millis(5)).await;
                }
                leased => break leased?,
            }
        };
        let next = f.store.read(&f.id, 0).await?.len() as u64 + 1;
        tokio::task::yield_now().await;
        Ok(lease.append(batch(next, 2)).await?)
    });
    turns.await?;
    same("the journal", f.journal().await?, entries(1..=RACERS * 2))
}

async fn a_dropped_request_for_a_lease_holds_nothing(f: Fixture) -> Checked {
    for n in 1..=20 {
        drop(f.store.lease(&f.id).now_or_never());
        f.write(&f.id, batch(n, 1)).await?;
    }
    Ok(())
}

async fn a_revoked_writer_writes_nothing_and_frees_nothing(f: Fixture) -> Checked {
    let posted = f.post("kept").await?;
    let old = f.store.lease(&f.id).await?;
    old.append(batch(1, 1)).await?;
    f.other.revoke(&f.id).await?;
    let mut late = batch(2, 1);
    late.consumed = vec![posted.id];
    late.digest = Some(Digest {
        title: "late".to_owned(),
        ..Digest::default()
    });
    let fenced = Err(StoreError::Fenced(f.id.clone()));
    let revoked = old.append(late.clone()).await.map(drop);
    same("an append after `revoke`", &revoked, &fenced)?;

    let new = f.other.lease(&f.id).await?;
    let taken_over = old.append(late).await.map(drop);
    same("an append after a takeover", &taken_over, &fenced)?;
    drop(old);
    is_busy("a third writer", f.store.lease(&f.id).await, &f.id)?;
    same("the journal", f.journal().await?, entries(1..=1))?;
    same("the inbox", f.inbox().await?, vec![posted])?;
    let digest = f.other.session(&f.id).await?.map(|found| found.digest);
    same("the digest", digest, Some(Digest::default()))?;
    same("`written`", new.append(batch(2, 1)).await?.written, true)
}

async fn revoking_touches_no_other_writer(f: Fixture) -> Checked {
    let neighbour = f.store.lease(&f.name("-2")).await?;
    f.other.revoke(&f.id).await?;
    neighbour.append(batch(1, 1)).await?;
    f.write(&f.id, batch(1, 1)).await
}

async fn nothing_is_appended_once_revoke_returns(f: Fixture) -> Checked {
    let lease = f.store.lease(&f.id).await?;
    let appending = async {
        for n in 0..200 {
            match lease.append(batch(n + 1, 1)).await {
                Err(StoreError::Fenced(_)) => return Ok(n),
                appended => drop(appended?),
            }
            tokio::task::yield_now().await;
        }
        Checked::Ok(200)
    };
    let revoking = async {
        f.other.revoke(&f.id).await?;
        f.journal().await
    };
    let (acknowledged, at_revoke) = join(appending, revoking).await;
    let expected = entries(1..=acknowledged?);
    same("the journal at `revoke`", &at_revoke?, &expected)?;
    same("the journal afterwards", f.journal().await?, expected)
}
