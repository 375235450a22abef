//! A model, hooks and tools that do whatever the dice say, and note what they must never see.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tenon_core::{
    Agent, BoxError, Call, Hook, Message, Output, Run, Session, Suspend, Tool, async_trait,
    hook::JsonHook,
    model::{Delta, ModelErrorKind, Request},
    store::MemoryStore,
    testing::{ScriptedModel, Turn},
};

use crate::support::*;

pub const SECRET: &str = "corp-raw-output";
pub const QUESTION: &str = "which one?";
const TOOLS: [&str; 6] = ["read", "write", "careful", "read_nest", "nest", "suspend"];
const HOOKS: [&str; 2] = ["one", "two"];

/// A call's id, in one process: what a process decided and had not stored dies with it.
type Key = (u64, String);

#[derive(Default)]
pub struct Facts {
    dice: fastrand::Rng,
    counter: u64,
    pub calm: bool,
    pub wrongs: Vec<String>,
    pub acknowledged: Vec<String>,
    pub approved_by_person: HashSet<String>,
    pub denied_by_person: HashSet<String>,
    approved_by_hook: HashSet<String>,
    /// The arguments that each gate saw last.
    gated: HashMap<(Key, &'static str), Value>,
    denied: HashSet<Key>,
    asked: HashSet<Key>,
    asked_human: HashSet<Key>,
    /// With whether it was resumed.
    had_effects: HashSet<(String, bool)>,
}

#[derive(Clone, Default)]
pub struct Dice(Arc<Mutex<Facts>>);

impl Dice {
    pub fn facts(&self) -> MutexGuard<'_, Facts> {
        self.0.lock()
    }

    pub fn below(&self, limit: u64) -> u64 {
        self.facts().dice.u64(..limit)
    }

    /// Never, once all is calm.
    pub fn chance(&self, percent: u64) -> bool {
        self.below(100) < percent && !self.facts().calm
    }

    /// Milliseconds, of about a run's length.
    pub fn moment(&self) -> u64 {
        self.below(1 + self.below(300))
    }

    pub fn message(&self) -> String {
        format!("m{};", self.number())
    }

    fn number(&self) -> u64 {
        let mut facts = self.facts();
        facts.counter += 1;
        facts.counter
    }

    fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize].clone()
    }

    async fn dawdle(&self) {
        if self.chance(30) {
            pause(self.below(8)).await;
        }
    }

    fn call(&self) -> Call {
        match self.below(25) {
            0 => Call::new("unknown", json!({})),
            1 => Call::new("write", json!({ "path": 1 })),
            2 => Call::malformed("write", "cut off"),
            _ => Call::new(self.pick(&TOOLS), json!({ "path": self.pick(&["a", "b"]) })),
        }
    }

    fn turn(&self) -> Turn {
        let mut turn = Turn::pieces(["so", "me"]);
        if self.chance(65) {
            let calls = (0..=self.below(4)).map(|_| Delta::Call(self.call()));
            turn = turn.and(Turn::deltas(calls));
        }
        match (self.chance(8), self.chance(2)) {
            (true, _) => turn.and(Turn::error(ModelErrorKind::Server, "down")),
            (_, true) => turn.and(Turn::hang()),
            _ => turn,
        }
    }

    async fn nest(&self, run: &Run) {
        let Call { name, args, .. } = self.call();
        let nested = run.call_tool(&name, args);
        let patience = if self.chance(15) {
            self.below(10)
        } else {
            1000
        };
        drop(tokio::time::timeout(Duration::from_millis(patience), nested).await);
    }
}

pub struct World {
    dice: Dice,
    disk: MemoryStore,
    pub model: ScriptedModel,
    /// How often, in percent, a hook does anything but pass.
    mischief: u64,
}

impl std::ops::Deref for World {
    type Target = Dice;

    fn deref(&self) -> &Dice {
        &self.dice
    }
}

pub struct Process {
    pub agent: Agent,
    pub session: Session,
    pub store: MortalStore,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let dice = Dice::default();
        dice.facts().dice.seed(seed);
        let models = dice.clone();
        Self {
            mischief: dice.pick(&[2, 8, 20]),
            dice,
            disk: MemoryStore::new(),
            model: ScriptedModel::from_fn(move |_| models.turn()),
        }
    }

    pub fn process(&self) -> Process {
        let mut store = MortalStore::over(&self.disk).slow(self.below(3));
        if self.chance(50) {
            store = store.dying_at(1 + self.below(25) as usize, self.chance(50));
        }
        let process = self.number();
        let mut agent = Agent::builder("chaos")
            .model(self.model.clone())
            .store(store.clone())
            .limits(|limits| {
                limits.hook_timeout = Duration::from_millis(50);
                limits.max_depth = 3;
                limits.max_steps = 12;
                limits.max_denials = 2;
            });
        let points = Bench::writing().agent().build().unwrap().points();
        for name in HOOKS {
            let dice = self.dice.clone();
            let mischief = self.mischief;
            let points = points.clone();
            agent = agent.with(ext(name, move |ext| {
                for point in points.iter().map(|point| &*point.name.clone().leak()) {
                    let dice = dice.clone();
                    let hook = Gremlin {
                        dice,
                        process,
                        name,
                        point,
                        mischief,
                    };
                    ext.on_json(point, Hook::new(), hook);
                }
            }));
        }
        for name in TOOLS {
            let dice = self.dice.clone();
            agent = agent.with_tool(Witness {
                dice,
                process,
                name,
            });
        }
        let agent = agent.build().unwrap();
        let session = agent.session("s");
        Process {
            agent,
            session,
            store,
        }
    }
}

struct Gremlin {
    dice: Dice,
    process: u64,
    name: &'static str,
    point: &'static str,
    mischief: u64,
}

impl Gremlin {
    fn replies(&self, event: &Value) -> Value {
        let text = format!("{} changed", bare(&event["text"]));
        match self.point {
            "input" => {
                json!([{ "text": text }, { "reject": "no" }, { "ignore": true }, { "answer": "a" }])
            }
            "context" => json!([{ "instructions": "i" }, { "attach": "a" }, { "notes": "n" }]),
            "request" => {
                json!([{ "hide_tools": ["wr*"] }, { "respond": "r" }, { "stop": "s" }, { "last": true }])
            }
            "chunk" => json!([{ "text": text }, { "hold": event["text"] }]),
            "response" => json!([{ "text": text }, { "reasoning": "r" }]),
            "model_failed" => {
                json!([{ "retry_ms": 3 }, { "model": "default" }, { "model": "none" }])
            }
            "tool_args" => json!([{ "args": { "path": self.dice.message() } }, { "args": {} }]),
            "tool_gate" => json!([
                { "deny": "d" }, { "deny": "d" }, { "ask": "a" }, { "ask": "a" }, { "ask": "a" },
                { "ask": "a", "human_only": true }, { "abort": "a" },
            ]),
            "approval" => json!([{ "approve": true }, { "approve": true }, { "deny": "d" }]),
            "tool_run" => json!([{ "result": "mock" }]),
            "tool_output" => json!([{ "content": "c" }, { "omit": true }, { "abort": "a" }]),
            "step_end" => json!([{ "go_on": "g" }, { "finish": true }, { "stop": "s" }]),
            "deliver" => json!([{ "text": text }, { "suppress": true }]),
            "recover" => json!([{ "resume": true }]),
            point => panic!("no replies for {point}"),
        }
    }

    /// `reply` is `None` for a failure.
    fn note(&self, event: &Value, reply: Option<&Value>) {
        let id = bare(&event["id"]).to_owned();
        let key = (self.process, id.clone());
        let mut facts = self.dice.facts();
        let says = |word| reply.is_some_and(|reply| !reply[word].is_null());
        let refuses = match self.point {
            "tool_gate" => reply.is_none() || says("deny") || says("abort"),
            "tool_args" | "tool_run" => reply.is_none(),
            _ => says("deny"),
        };
        if self.point == "tool_gate" {
            facts
                .gated
                .insert((key.clone(), self.name), event["args"].clone());
        }
        facts.denied.extend(refuses.then(|| key.clone()));
        facts.asked.extend(says("ask").then(|| key.clone()));
        facts.asked_human.extend(says("human_only").then_some(key));
        facts.approved_by_hook.extend(says("approve").then_some(id));
    }
}

#[async_trait]
impl JsonHook for Gremlin {
    async fn call(&self, event: Value, run: Run) -> Result<Value, BoxError> {
        let dice = &self.dice;
        dice.dawdle().await;
        let rate = match self.point {
            "model_failed" | "recover" | "approval" => 35,
            "tool_gate" => 2 * self.mischief,
            "chunk" | "request" => self.mischief / 2,
            _ => self.mischief,
        };
        if run.info().depth == 0 && dice.chance(self.mischief / 4) {
            if dice.chance(70) {
                dice.nest(&run).await
            } else {
                drop(
                    run.generate(Request::new("aside", vec![Message::user("x")]))
                        .await,
                )
            }
        }
        let mut reply = Value::Null;
        if dice.chance(rate) {
            if dice.chance(25) {
                self.note(&event, None);
                return match dice.below(4) {
                    0 => Err(format!("cannot take {}", event["content"]).into()),
                    1 => panic!("cannot take {}", event["content"]),
                    2 => std::future::pending().await,
                    _ => Ok(json!({ "misspelt": true })),
                };
            }
            reply = dice.pick(self.replies(&event).as_array().unwrap());
        }
        if reply.is_null() && self.point == "tool_output" && self.name == "two" {
            reply = json!({ "content": bare(&event["content"]).replace(SECRET, "***") });
        }
        self.note(&event, Some(&reply));
        Ok(reply)
    }
}

struct Witness {
    dice: Dice,
    process: u64,
    name: &'static str,
}

impl Witness {
    fn check(&self, args: &Value, run: &Run) {
        let id = run.call_id().unwrap().to_owned();
        let key = (self.process, id.clone());
        let mut facts = self.dice.facts();
        let by_person = facts.approved_by_person.contains(&id);
        let is_approved = by_person || facts.approved_by_hook.contains(&id);
        let was_asked = facts.asked.contains(&key) || self.requires_approval(args);
        let saw_these = |gate| facts.gated.get(&(key.clone(), gate)) == Some(args);
        let is_gated = HOOKS.into_iter().all(saw_these);
        let effect = (id.clone(), run.resumed().is_some());
        let is_repeat = !self.read_only(args) && !facts.had_effects.insert(effect);
        let wrongs = [
            (!is_gated, "with arguments that a gate had not seen"),
            (facts.denied.contains(&key), "though a hook refused it"),
            (
                facts.denied_by_person.contains(&id),
                "though a person refused it",
            ),
            (was_asked && !is_approved, "without approval"),
            (
                facts.asked_human.contains(&key) && !by_person,
                "without a person",
            ),
            (is_repeat, "twice"),
        ];
        let wrongs = wrongs.into_iter().filter(|(is_so, _)| *is_so);
        facts
            .wrongs
            .extend(wrongs.map(|(_, how)| format!("{id} ran {how}")));
    }
}

#[async_trait]
impl Tool for Witness {
    fn name(&self) -> &str {
        self.name
    }

    fn description(&self) -> &str {
        "Notes that it ran."
    }

    fn parameters(&self) -> Value {
        tenon_core::schema_of::<Path>()
    }

    fn read_only(&self, _: &Value) -> bool {
        self.name.starts_with("read")
    }

    fn requires_approval(&self, _: &Value) -> bool {
        self.name == "careful"
    }

    async fn execute(&self, args: Value, run: Run) -> Result<Output, BoxError> {
        self.check(&args, &run);
        self.dice.dawdle().await;
        if self.name.ends_with("nest") {
            tokio::join!(self.dice.nest(&run), self.dice.dawdle());
        }
        if self.name == "suspend" && run.resumed().is_none() {
            return Err(Suspend::new(args, vec![run.question(QUESTION)]).into());
        }
        run.progress("working").await;
        match self.dice.chance(10).then(|| self.dice.below(3)) {
            Some(0) => Err(SECRET.into()),
            Some(1) => panic!("{SECRET}"),
            Some(_) => std::future::pending().await,
            None => Ok(SECRET.into()),
        }
    }
}
