//! Answers a request in up to two passes, each with a prompt and a cache of its own.
//!
//! A small model that can see tools calls one for every question, and repeats any call that it can
//! see. So the *choice* prompt shows tools and asks only which to use, and the *answer* prompt shows
//! the results and no tools.

mod calls;
mod exchange;
mod prompts;
mod shorten;
mod tools;

use tenon_core::model::{Cut, Delta, Request, Usage};

use crate::{
    engine::{Cache, Engine, Generator, Sampling},
    error::{Error, Result},
    progress::Monitor,
};
use calls::{CALL_OPENING, Choice};
use prompts::Prompts;

/// Greedy decoding can go round in circles, and this many tokens already take minutes.
const DEFAULT_MAX_TOKENS: u64 = 1024;
/// No tool's name is longer.
const MAX_NAME_TOKENS: usize = 128;

pub(crate) struct Chat {
    engine: Engine,
    choice_cache: Cache,
    answer_cache: Cache,
}

impl Chat {
    pub(crate) fn new(engine: Engine) -> Self {
        Self {
            engine,
            choice_cache: Cache::default(),
            answer_cache: Cache::default(),
        }
    }

    /// Refuses what no local model can take, before anything is downloaded for it.
    pub(crate) fn check(request: &Request) -> Result<()> {
        exchange::refuse_images(&request.messages)?;
        Sampling::new(request.options.temperature, request.options.top_p)?;
        if request.options.max_tokens == Some(0) {
            return Err(Error::BadRequest(
                "max_tokens must be at least 1".to_owned(),
            ));
        }
        Ok(())
    }

    pub(crate) fn reply(
        &mut self,
        request: &Request,
        window: Option<u64>,
        monitor: &Monitor,
        send: &dyn Fn(Delta),
    ) -> Result<()> {
        let Self {
            engine,
            choice_cache,
            answer_cache,
        } = self;
        let window = engine
            .window()
            .min(window.map_or(usize::MAX, |tokens| tokens as usize));
        let prompts = Prompts::new(request, &engine.vocabulary)?;
        let mut reply = Reply {
            request,
            sampling: Sampling::new(request.options.temperature, request.options.top_p)?,
            window,
            send,
            read: 0,
            reused: 0,
            written: 0,
        };
        // Built first, so that no tool is called for a conversation that is too long to answer.
        let answer = engine.vocabulary.prompt(&prompts.answer()?, "", window)?;
        if let Some(turns) = prompts.choice()? {
            let prompt = engine.vocabulary.prompt(&turns, CALL_OPENING, window)?;
            choice_cache.copy_prefix(answer_cache, &prompt)?;
            let mut generator = engine.start(&prompt, choice_cache, monitor)?;
            if reply.call(&mut generator)? {
                return Ok(());
            }
            reply.written = generator.written();
        }
        answer_cache.copy_prefix(choice_cache, &answer)?;
        reply.answer(engine.start(&answer, answer_cache, monitor)?)
    }
}

struct Reply<'a> {
    request: &'a Request,
    sampling: Sampling,
    window: usize,
    send: &'a dyn Fn(Delta),
    read: usize,
    reused: usize,
    /// Tokens spent on choosing no tool.
    written: usize,
}

impl Reply<'_> {
    /// Sends the model's calls, or returns false if it chose none of the tools.
    fn call(&mut self, generator: &mut Generator) -> Result<bool> {
        let limit = self.begin(generator);
        let mut text = CALL_OPENING.to_owned();
        let name_limit = MAX_NAME_TOKENS.min(self.window - generator.prompt_length);
        let tool = loop {
            match calls::choice(&text, &self.request.tools) {
                Choice::Tool(name) => break name,
                Choice::Undecided if generator.written() < name_limit => {}
                _ => return Ok(false),
            }
            match generator.next(Sampling::GREEDY)? {
                Some(piece) => text += &piece,
                None => return Ok(false),
            }
        };
        let mut cut = false;
        while !calls::is_finished(&text) {
            cut = generator.written() >= limit;
            if cut {
                break;
            }
            match generator.next(self.sampling)? {
                Some(piece) => text += &piece,
                None => break,
            }
        }
        for call in calls::parse(&text, tool, cut) {
            (self.send)(Delta::Call(call));
        }
        self.end(generator, cut);
        Ok(true)
    }

    fn answer(&mut self, mut generator: Generator) -> Result<()> {
        let limit = self.begin(&generator);
        let cut = loop {
            if generator.written() >= limit {
                break true;
            }
            match generator.next(self.sampling)? {
                Some(piece) if piece.is_empty() => {}
                Some(piece) => (self.send)(Delta::Text(piece)),
                None => break false,
            }
        };
        self.end(&generator, cut);
        Ok(())
    }

    /// Counts a pass's prompt, and returns how many tokens may follow it.
    fn begin(&mut self, generator: &Generator) -> usize {
        self.reused += generator.reused;
        self.read += generator.prompt_length - generator.reused;
        let wanted = self
            .request
            .options
            .max_tokens
            .unwrap_or(DEFAULT_MAX_TOKENS);
        wanted.min((self.window - generator.prompt_length) as u64) as usize
    }

    fn end(&self, generator: &Generator, cut: bool) {
        if cut {
            (self.send)(Delta::Cut(Cut::Length));
        }
        let mut usage = Usage::new(
            self.read as u64,
            (self.written + generator.written()) as u64,
        );
        usage.cache_read = Some(self.reused as u64);
        (self.send)(Delta::Usage(usage));
    }
}
