//! Enforces the limits of one call of a script.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use rhai::{Dynamic, FnPtr, Scope};

use crate::{record::Record, value::MAX_DEPTH};

pub(crate) const TOO_DEEP: &str = "over the depth limit: functions call each other too deeply";
/// The stack of a thread that runs a script. Only the pages that are used take memory.
pub(crate) const STACK: usize = 64 << 20;

/// How much a call may do on an async runtime's thread, before it moves to a thread of its own.
const INLINE_OPERATIONS: u64 = 2000;
const INLINE_TIME: Duration = Duration::from_millis(1);
const INLINE_STACK: usize = 384 << 10;

/// What one call of a script's hook, tool or command may use. Time is the hook's or tool's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScriptLimits {
    /// Expressions and statements evaluated. The default is 5 million.
    pub operations: u64,
    /// Bytes in its variables, and in what it gives the host to keep. The default is 128 MiB.
    /// One value may hold a quarter of it as text, and an item for every 128 bytes.
    pub memory: usize,
    /// Function calls inside each other. The default is 100.
    pub depth: usize,
}

impl Default for ScriptLimits {
    fn default() -> Self {
        Self {
            operations: 5_000_000,
            memory: 128 << 20,
            depth: 100,
        }
    }
}

/// Why a call must end. A script cannot catch this.
#[derive(Debug, Clone)]
pub(crate) enum Halt {
    /// It has changed nothing yet, and starts again on a thread of its own.
    NeedsThread,
    /// It fails, for this reason.
    Failed(String),
}

pub(crate) struct Meter {
    limits: ScriptLimits,
    time: Option<Duration>,
    /// The call runs on its caller's thread.
    inline: bool,
    /// When the call began, plus the time spent in callbacks, which does not count.
    started: Instant,
    stack_top: usize,
    operations: u64,
    next_sample: Instant,
    is_sample_due: bool,
    /// The bytes last seen in each function that is running.
    frames: Vec<usize>,
    kept: usize,
}

impl Meter {
    pub fn new(limits: ScriptLimits, time: Option<Duration>, inline: bool) -> Self {
        let started = Instant::now();
        Self {
            limits,
            time,
            inline,
            started,
            stack_top: stack_position(),
            operations: 0,
            next_sample: started + INLINE_TIME,
            is_sample_due: false,
            frames: Vec::new(),
            kept: 0,
        }
    }

    /// Leaves `time` off the script's clock.
    pub fn exclude_time(&mut self, time: Duration) {
        self.started += time;
    }

    /// Counts one operation.
    pub fn tick(&mut self) -> Result<(), Halt> {
        self.operations += 1;
        let now = Instant::now();
        let took = now - self.started;
        let stack = self.stack_top.abs_diff(stack_position());
        if self.operations > self.limits.operations {
            let most = self.limits.operations;
            return Err(Halt::Failed(format!("over the limit of {most} operations")));
        }
        if self.inline {
            let is_small =
                self.operations < INLINE_OPERATIONS && took < INLINE_TIME && stack < INLINE_STACK;
            return is_small.then_some(()).ok_or(Halt::NeedsThread);
        }
        if let Some(limit) = self.time.filter(|limit| took > *limit) {
            return Err(Halt::Failed(format!("timed out after {limit:?}")));
        }
        if stack > STACK / 2 {
            return Err(Halt::Failed(TOO_DEEP.into()));
        }
        self.is_sample_due = now >= self.next_sample;
        Ok(())
    }

    /// Rhai limits single values, and counts neither keys nor what closures hold. So the variables
    /// are measured now and then, which takes at most a fifth of the time.
    pub fn sample_memory(&mut self, scope: &Scope, level: usize) -> Result<(), Halt> {
        if !self.is_sample_due {
            return Ok(());
        }
        let began = Instant::now();
        let bytes = size_in_bytes(scope.iter_raw().map(|(.., value)| value))?;
        self.frames.resize(level, 0);
        self.frames.push(bytes);
        self.next_sample = Instant::now() + INLINE_TIME.max(began.elapsed() * 4);
        self.is_sample_due = false;
        self.count_kept(0)
    }

    /// Counts bytes that the host keeps for the script.
    pub fn count_kept(&mut self, bytes: usize) -> Result<(), Halt> {
        self.kept += bytes;
        let most = self.limits.memory;
        if self.kept + self.frames.iter().sum::<usize>() <= most {
            Ok(())
        } else {
            Err(Halt::Failed(format!(
                "over the memory limit of {most} bytes"
            )))
        }
    }
}

fn stack_position() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

/// About how many bytes `values` hold. It fails if they are nested too deeply to copy or drop.
pub(crate) fn size_in_bytes<'a>(
    values: impl IntoIterator<Item = &'a Dynamic>,
) -> Result<usize, Halt> {
    let bytes = SizeCounter::default().all(values, 0);
    bytes.ok_or_else(|| {
        let why = format!("over the depth limit: a value is nested more than {MAX_DEPTH} deep");
        Halt::Failed(why)
    })
}

/// Adds up sizes. It remembers the addresses of shared values, to count each once.
#[derive(Default)]
struct SizeCounter(HashSet<usize>);

impl SizeCounter {
    fn all<'a>(
        &mut self,
        values: impl IntoIterator<Item = &'a Dynamic>,
        depth: usize,
    ) -> Option<usize> {
        let sizes = values.into_iter().map(|value| self.one(value, depth + 1));
        sizes.sum()
    }

    fn map(&mut self, map: &rhai::Map, depth: usize) -> Option<usize> {
        let keys = map.keys().map(|key| size_of_val(key) + key.len());
        Some(keys.sum::<usize>() + self.all(map.values(), depth)?)
    }

    fn one(&mut self, value: &Dynamic, depth: usize) -> Option<usize> {
        let inside = if depth > MAX_DEPTH {
            return None;
        } else if value.is_shared() {
            match value.read_lock::<Dynamic>() {
                Some(inner) if self.0.insert(std::ptr::from_ref(&*inner).addr()) => {
                    self.one(&inner, depth)?
                }
                _ => 0,
            }
        } else if let Ok(text) = value.as_immutable_string_ref() {
            text.len()
        } else if let Ok(items) = value.as_array_ref() {
            self.all(items.iter(), depth)?
        } else if let Ok(map) = value.as_map_ref() {
            self.map(&map, depth)?
        } else if let Ok(bytes) = value.as_blob_ref() {
            bytes.len()
        } else if let Some(function) = value.read_lock::<FnPtr>() {
            self.all(function.iter_curry(), depth)?
        } else if let Some(record) = value.read_lock::<Record>() {
            if self.0.insert(std::ptr::from_ref(record.fields()).addr()) {
                self.map(record.fields(), depth)?
            } else {
                0
            }
        } else {
            0
        };
        Some(size_of::<Dynamic>() + inside)
    }
}
