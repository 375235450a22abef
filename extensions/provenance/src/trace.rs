//! Traces a value to the text that vouches for it best.

use std::{cell::RefCell, sync::Arc};

use parking_lot::{Mutex, MutexGuard};
use tenon_core::{Host, Message, Run, Source, ToolResult, Transcript};

use crate::{
    arguments::is_address,
    echo::Pieces,
    entry::{Entry, Speaker},
    index::{Index, Place},
    label,
    policy::Policy,
    text::{address::Address, whole::Needle},
};

/// What the model of one run has been given, and by whom.
#[derive(Clone)]
pub(crate) struct Sources {
    policy: Arc<Policy>,
    host: Host,
    user: String,
    /// The outermost run's first, then those of the sub-agents down to this run.
    transcripts: Vec<(Transcript, Arc<Mutex<Index>>)>,
}

impl Sources {
    pub fn new(run: &Run, transcripts: Vec<Transcript>, policy: &Arc<Policy>) -> Self {
        let mut instructions = run.configured_instructions();
        let indexed = transcripts.into_iter().map(|transcript| {
            let index = transcript.memo::<Mutex<Index>>();
            // A sub-agent's instructions may be a file that the model wrote.
            let instructions = std::mem::take(&mut instructions);
            index.lock().catch_up(&transcript, instructions);
            (transcript, index)
        });
        Self {
            policy: policy.clone(),
            host: run.host().clone(),
            user: run.user().id.clone(),
            transcripts: indexed.collect(),
        }
    }

    pub fn tracer(&self) -> Tracer<'_> {
        let mut indexes = Vec::new();
        for (transcript, index) in &self.transcripts {
            let mut index = index.lock();
            index.catch_up(transcript, "");
            indexes.push(index);
        }
        Tracer {
            sources: self,
            indexes,
            known_results: RefCell::default(),
            has_searched: false,
        }
    }
}

/// An entry of one of the transcripts. Earlier ones compare as less.
pub(crate) type Spot = (usize, Place);

/// Where a value came from.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Trace {
    pub source: Source,
    /// The text that gave it, unless only the model did.
    pub spot: Option<Spot>,
    /// The call or reply that had it before anyone else.
    pub first_writer: Option<Spot>,
}

impl Trace {
    /// Nobody gave it.
    const COMPOSED: Self = Self {
        source: Source::Model,
        spot: None,
        first_writer: None,
    };

    /// Whether the user chose it, or something that they trust did.
    pub fn is_vouched(&self) -> bool {
        matches!(self.source, Source::User | Source::Trusted)
    }

    /// Whether it was given just so, by someone other than the model.
    pub fn is_given(&self) -> bool {
        !matches!(self.source, Source::Model | Source::Mixed)
    }
}

/// How much a source's word counts.
pub(crate) fn rank(source: Source) -> u8 {
    match source {
        Source::User => 5,
        Source::Trusted => 4,
        Source::Project => 3,
        Source::Outside => 2,
        Source::Mixed => 1,
        _ => 0,
    }
}

pub(crate) struct Tracer<'a> {
    sources: &'a Sources,
    indexes: Vec<MutexGuard<'a, Index>>,
    /// The source of each kind of result that has been looked at, since a tool's are many.
    known_results: RefCell<Vec<(Arc<ToolResult>, Source)>>,
    /// Whether anything has been looked for in the texts themselves.
    pub has_searched: bool,
}

impl Tracer<'_> {
    pub fn entry(&self, (level, place): Spot) -> &Entry {
        self.indexes[level].entry(place)
    }

    /// The run that the transcript of `spot` has reached, and whether it is that of this very run.
    pub fn present(&self, (level, _): Spot) -> (u32, bool) {
        let run = self.indexes[level].entries.last().map_or(0, |it| it.run);
        (run, level + 1 == self.indexes.len())
    }

    fn spots<'a, I: Iterator<Item = Place>>(
        &'a self,
        places: impl Fn(&'a Index) -> I + 'a,
    ) -> impl Iterator<Item = Spot> {
        let levels = self.indexes.iter().enumerate();
        levels.flat_map(move |(level, index)| places(index).map(move |place| (level, place)))
    }

    fn first_of_each_speaker(&self) -> impl Iterator<Item = Spot> {
        self.spots(|index| index.speakers.iter().copied())
    }

    pub fn is_outside_seen(&self) -> bool {
        self.first_of_each_speaker().any(|spot| {
            // A history that a client sent does not show what the model had read by then.
            let entry = self.entry(spot);
            let is_unsigned = |message: &Message| message.author().is_none();
            let is_brought = matches!(&entry.speaker, Speaker::Person(it) if is_unsigned(it));
            (is_brought && entry.run == 0) || self.source(spot).is_outside()
        })
    }

    /// Whether this is a sub-agent's session, seen without those above it, as a replay does.
    pub fn lacks_parent(&self) -> bool {
        let is_task = |spot: Spot| match &self.entry(spot).speaker {
            Speaker::Person(message) => spot.0 == 0 && message.source() == Some(Source::Model),
            _ => false,
        };
        self.first_of_each_speaker().any(is_task)
    }

    fn source(&self, spot: Spot) -> Source {
        let entry = self.entry(spot);
        let is_task = spot.0 > 0;
        match &entry.speaker {
            Speaker::Config(_) => Source::User,
            Speaker::Person(_) | Speaker::Attachment(_) if is_task => Source::Model,
            Speaker::Person(message) => message.source().unwrap_or(match message.author() {
                Some(author) if author != self.sources.user => Source::Outside,
                _ => Source::User,
            }),
            Speaker::Attachment(message) => message.source().unwrap_or(Source::Outside),
            // In a fork, it may be the summary of texts that were left behind.
            Speaker::Extension(_) if entry.run == 0 => Source::Mixed,
            Speaker::Tool(result, _) => self.source_of_result(result),
            Speaker::Approval(_) => Source::Trusted,
            Speaker::Attested(_, source, _) => *source,
            _ => Source::Model,
        }
    }

    fn source_of_result(&self, result: &Arc<ToolResult>) -> Source {
        let is_like = |other: &ToolResult| {
            other.source == result.source
                && other.is_error == result.is_error
                && other.name == result.name
        };
        let mut known = self.known_results.borrow_mut();
        if let Some((_, source)) = known.iter().find(|(other, _)| is_like(other)) {
            return *source;
        }
        let Sources { policy, host, .. } = self.sources;
        let profile = || host.agent().ok()?.tool_profile(&result.name);
        let source = label::under_policy(result, policy, &profile);
        known.push((result.clone(), source));
        source
    }

    fn prepare_search(&mut self, build: fn(&mut Index)) {
        self.has_searched = true;
        self.indexes.iter_mut().for_each(|index| build(index));
    }

    /// Traces a target. `argument` is the one that holds it.
    pub fn value(&mut self, needle: &Needle<'_>, argument: &str) -> Trace {
        self.prepare_search(Index::index_words);
        let value = needle.value;
        let holds = |entry: &Entry| match &entry.speaker {
            // No tool sees what the model says, so none can echo it.
            Speaker::Reply(_) => false,
            // A yes to file 13 is none to event 13, but an address is the same everywhere.
            Speaker::Approval(text) => text.split_once(": ").is_some_and(|(name, approved)| {
                let approved = Needle::new(approved, &[]).value;
                approved.eq_ignore_ascii_case(value) && (name == argument || is_address(value))
            }),
            speaker => needle.find(entry.text(), speaker.style()).is_some(),
        };
        let is_echo = |pieces: &Pieces| pieces.make_up(value) || pieces.contain(value);
        let spots = self.spots(|index| index.words.candidates(value));
        self.best(spots, None, &holds, &is_echo)
    }

    /// Traces a whole web address.
    pub fn link(&mut self, address: &Address) -> Trace {
        self.prepare_search(Index::index_links);
        let is_echo = |pieces: &Pieces| {
            let spelt = ["https", "http"].map(|scheme| format!("{scheme}{}", address.whole));
            // A search for "docs rs" honestly finds docs.rs, which says nothing to that host.
            let has_query = address.whole.contains('?');
            spelt.iter().any(|spelt| pieces.make_up(spelt))
                || (has_query && pieces.make_up(&address.whole))
        };
        let forerunner = self.forerunner(address);
        let spots = self.spots(|index| index.links.places(address).iter().copied());
        self.best(spots, forerunner, &|_| true, &is_echo)
    }

    /// The first call with an address that could have been turned into this one.
    pub fn forerunner(&self, address: &Address) -> Option<Spot> {
        self.spots(|index| index.links.forerunner(address).into_iter())
            .next()
    }

    /// The best of `spots`, which are in order. What comes after the model has `written` a value
    /// may be its echo, so from then on only a person's word counts.
    fn best(
        &self,
        spots: impl Iterator<Item = Spot>,
        mut written: Option<Spot>,
        holds: &dyn Fn(&Entry) -> bool,
        is_echo: &dyn Fn(&Pieces) -> bool,
    ) -> Trace {
        let mut best = Trace::COMPOSED;
        for spot in spots {
            let entry = self.entry(spot);
            let is_after_writing = written.is_some_and(|written| written < spot);
            let is_personal = matches!(
                entry.speaker,
                Speaker::Person(_) | Speaker::Approval(_) | Speaker::Attested(_, Source::User, _)
            );
            if !is_personal && (is_after_writing || best.is_vouched()) {
                continue;
            }
            if entry.speaker.is_writer() {
                if holds(entry) {
                    written = Some(spot);
                    best.first_writer = written.filter(|_| best.spot.is_none());
                }
                continue;
            }
            let source = self.source(spot);
            let is_better = best.spot.is_none() || rank(source) > rank(best.source);
            let is_late = is_after_writing && rank(source) < rank(Source::Trusted);
            if !is_better || is_late || !holds(entry) {
                continue;
            }
            if let Speaker::Tool(_, Some(call)) = &entry.speaker
                && is_echo(&Pieces::of(&call.args))
            {
                written = Some(spot);
                continue;
            }
            best.source = source;
            best.spot = Some(spot);
            if source == Source::User {
                break;
            }
        }
        best
    }

    /// How the user has chosen the host of `address`, if they have.
    pub fn naming(&mut self, address: &Address) -> Option<&'static str> {
        let mut configured = self.sources.policy.hosts.iter();
        if configured.any(|host| host.matches(&address.host, address.real_port)) {
            return Some("your config names the host");
        }
        self.prepare_search(Index::index_links);
        let site = address.site();
        let mut naming = self.spots(|index| index.links.naming(&site).iter().copied());
        if naming.any(|spot| self.source(spot) == Source::User) {
            return Some("you named the host");
        }
        let mut approved = self.indexes.iter().flat_map(|it| &it.approved_hosts);
        approved
            .any(|host| *host == site)
            .then_some("the host was approved")
    }

    /// Whether `value`, in an extension's call, is that extension's own: nobody had it before, and
    /// the model's latest calls gave no part of it.
    pub fn is_extensions_own(&mut self, value: &str) -> bool {
        let trace = self.value(&Needle::new(value, &[]), "");
        let writer = trace.first_writer.map(|spot| &self.entry(spot).speaker);
        let is_new = trace.spot.is_none() && !matches!(writer, Some(Speaker::Call(_)));
        let calls = self.indexes.iter().flat_map(|index| index.latest_calls());
        let mut given = calls.map(|call| Pieces::of(&call.args));
        is_new && !given.any(|it| it.are_in(value) || it.contain(value) || it.make_up(value))
    }
}
