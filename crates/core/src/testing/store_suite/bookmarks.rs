//! Bookmarks, if the store has them.

use super::fixture::{Checked, Fixture, batch, same};
use crate::store::Bookmarks;

super::checks![a_bookmark_hides_only_what_has_not_changed_since];

async fn a_bookmark_hides_only_what_has_not_changed_since(f: Fixture) -> Checked {
    let Some(bookmarks) = f.other.bookmarks() else {
        return Ok(());
    };
    for session in ["b", "a", "c"] {
        f.write(&f.name(session), batch(1, 1)).await?;
    }
    let (names, marks) = changes(&f, bookmarks, &f.id).await?;
    same("with no bookmark", &*names, "b1a1c1")?;

    bookmarks.advance(&f.id, marks[1]).await?;
    bookmarks.advance(&f.id, marks[0]).await?;
    f.write(&f.name("b"), batch(2, 1)).await?;
    same(
        "past the bookmark",
        &*changes(&f, bookmarks, &f.id).await?.0,
        "c1b2",
    )?;
    let other = f.name("other");
    same(
        "for another reader",
        &*changes(&f, bookmarks, &other).await?.0,
        "a1c1b2",
    )
}

/// This check's own changes: the ends of their sessions' ids with their positions, and their marks.
async fn changes(
    f: &Fixture,
    bookmarks: &dyn Bookmarks,
    reader: &str,
) -> Checked<(String, Vec<u64>)> {
    let mut names = String::new();
    let mut marks = Vec::new();
    for change in bookmarks.changes(reader).await? {
        if let Some(name) = change.session.strip_prefix(&f.id) {
            names += &format!("{name}{}", change.position);
            marks.push(change.mark);
        }
    }
    Ok((names, marks))
}
