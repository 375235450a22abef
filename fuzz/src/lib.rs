//! What the targets share.

use std::hash::{DefaultHasher, Hash, Hasher};

use tokio::runtime::{Builder, Runtime};

/// Cuts `bytes` into pieces, none empty, at places that follow from the bytes themselves. The start,
/// line ends and the insides of characters are the likeliest.
pub fn split(bytes: &[u8]) -> Vec<&[u8]> {
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    let mut random = fastrand::Rng::with_seed(hasher.finish());
    let is_delicate = |&at: &usize| at < 8 || !matches!(bytes[at - 1], b' '..=b'~');
    let mut ends = random.choose_multiple((1..bytes.len()).filter(is_delicate), 24);
    ends.retain(|_| random.bool());
    ends.extend((0..8).map(|_| random.usize(..=bytes.len())));
    ends.extend([0, bytes.len()]);
    ends.sort_unstable();
    ends.dedup();
    ends.windows(2).map(|at| &bytes[at[0]..at[1]]).collect()
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    thread_local! {
        static RUNTIME: Runtime = Builder::new_current_thread().enable_time().build().unwrap();
    }
    RUNTIME.with(|runtime| runtime.block_on(future))
}

/// Makes the working folder the root, so that a path in an input reaches nothing else.
pub fn hide_the_file_system() {
    std::os::unix::fs::chroot(".").expect("run this through scripts/fuzz");
}

/// A message for a person is one short line that a terminal will not obey.
#[track_caller]
pub fn assert_readable(message: &str) {
    assert!((1..2_000).contains(&message.chars().count()), "{message:?}");
    assert!(!message.contains(char::is_control), "{message:?}");
}
