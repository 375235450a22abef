//! Extensions' state.

use super::fixture::{AWKWARD, Checked, Fixture, RACERS, same};
use crate::{Scope, store::Space};

super::checks![
    state_is_swapped_only_if_it_is_still_the_old_text,
    spaces_are_kept_apart,
    state_keys_are_sorted_by_their_bytes,
    swaps_at_once_lose_no_update,
];

async fn state_is_swapped_only_if_it_is_still_the_old_text(f: Fixture) -> Checked {
    let space = f.space(Scope::User);
    let swaps = [
        (None, None),
        (Some(""), Some("a")),
        (None, Some("")),
        (None, Some("a")),
        (None, None),
        (Some(""), Some("1.0")),
        (Some("1"), Some("b")),
        (Some("1.00"), None),
        (Some("1.0"), Some("1.0")),
        (Some("1.0"), Some(AWKWARD)),
        (Some(AWKWARD), None),
        (Some(AWKWARD), Some("c")),
    ];
    let mut value = None;
    for (old, new) in swaps {
        let what = format!("swapping {old:?} for {new:?} where there is {value:?}");
        let swapped = f.store.swap_state(&space, AWKWARD, old, new).await?;
        same(&what, swapped, old == value)?;
        value = if swapped { new } else { value };
        let found = f.other.state(&space, AWKWARD).await?;
        same(&format!("after {what}"), found.as_deref(), value)?;
    }
    Ok(())
}

async fn spaces_are_kept_apart(f: Fixture) -> Checked {
    let spaces = [
        f.space(Scope::Session),
        f.space(Scope::User),
        f.space(Scope::Agent),
        Space::new(Scope::User, f.name("a"), "b"),
        Space::new(Scope::User, f.name("a"), "B"),
        Space::new(Scope::User, f.name("a:b"), "c"),
        Space::new(Scope::User, f.name("a"), "b:c"),
    ];
    for space in &spaces {
        let own = format!("{space:?}");
        f.store.swap_state(space, "k", None, Some(&own)).await?;
    }
    for space in &spaces {
        let found = f.other.state(space, "k").await?;
        same("the value", found, Some(format!("{space:?}")))?;
        let keys = f.other.state_keys(space).await?;
        same("the keys", keys, vec!["k".to_owned()])?;
    }
    Ok(())
}

async fn state_keys_are_sorted_by_their_bytes(f: Fixture) -> Checked {
    let space = f.space(Scope::Agent);
    same("an empty space", f.other.state_keys(&space).await?, vec![])?;
    let mut keys = ["b", "🙂", "a", "Z", "9", "！", "10", "é", "_", ""].map(str::to_owned);
    for key in keys.iter().map(String::as_str).chain(["gone"]) {
        f.store.swap_state(&space, key, None, Some("1")).await?;
    }
    f.store.swap_state(&space, "gone", Some("1"), None).await?;
    keys.sort();
    same("the keys", &f.other.state_keys(&space).await?[..], &keys)
}

async fn swaps_at_once_lose_no_update(f: Fixture) -> Checked {
    let counting = f.race(async |f, _| {
        let space = f.space(Scope::Agent);
        let mut added = 0;
        while added < 3 {
            let old = f.store.state(&space, "n").await?;
            let new = format!("{}+", old.as_deref().unwrap_or_default());
            tokio::task::yield_now().await;
            let swap = f.store.swap_state(&space, "n", old.as_deref(), Some(&new));
            added += u32::from(swap.await?);
        }
        Ok(())
    });
    counting.await?;
    let total = f.other.state(&f.space(Scope::Agent), "n").await?;
    same("updates", total.map(|t| t.len() as u64), Some(RACERS * 3))
}
