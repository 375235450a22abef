//! A script with its engine, ready to be called.

use std::{
    sync::{Arc, LazyLock, OnceLock},
    time::Duration,
};

use parking_lot::Mutex;
use rhai::{
    Dynamic, Engine, EvalContext, Map, Module, Position, Scope,
    packages::{Package, StandardPackage},
};
use serde_json::Value;
use tenon_core::BoxError;
use tenon_kit::host_api::{Guest, Level};

use crate::{
    Fallible, ScriptError, ScriptLimits, api,
    api::{Declaration, Patterns},
    call::{Call, current, on_deep_stack},
    captures::CapturedCopies,
    meter,
    syntax::Parsed,
};

/// The functions that scripts can call. They hold no state, and are most of an engine's cost.
static LIBRARY: LazyLock<[Arc<Module>; 2]> = LazyLock::new(|| {
    let standard = StandardPackage::new().as_shared_module();
    [standard, Arc::new(api::module())]
});

/// What all the calls of one script in one agent have in common.
pub(crate) struct ScriptState {
    pub guest: Arc<Guest>,
    pub parsed: Arc<Parsed>,
    pub limits: ScriptLimits,
    /// Its `[ext.NAME]` table. Only the top level changes it, by giving defaults.
    pub config: Mutex<Value>,
    pub patterns: Patterns,
    /// Its top-level constants, once it has loaded.
    constants: OnceLock<Map>,
}

pub(crate) struct Program {
    pub script: Arc<ScriptState>,
    pub engine: Engine,
}

impl Program {
    pub fn new(name: &str, parsed: Arc<Parsed>, limits: ScriptLimits, config: Value) -> Self {
        let script = Arc::new(ScriptState {
            guest: Guest::new(name, |level, _, line| log(level, line)),
            parsed,
            limits,
            config: Mutex::new(config),
            patterns: Patterns::default(),
            constants: OnceLock::new(),
        });
        let engine = engine(limits);
        Self { script, engine }
    }

    /// Runs the top level, and gives what it declared.
    pub fn load(&mut self, time: Duration) -> Result<Vec<Declaration>, BoxError> {
        let script = self.script.clone();
        let Parsed { path, ast, .. } = &*script.parsed;
        on_deep_stack(path, || {
            let (jobs, _receiver) = tokio::sync::mpsc::unbounded_channel();
            let call = Call::new(script.clone(), None, Some(time), Some(jobs));
            let mut scope = Scope::new();
            let ran = call.evaluate(Position::NONE, || {
                self.engine.run_ast_with_scope(&mut scope, ast)?;
                // Each call copies these variables, maybe on a small stack, so check their depth.
                let kept = meter::size_in_bytes(scope.iter_raw().map(|(.., value)| value));
                kept.map(drop).map_err(|why| call.halt(why))
            });
            let declared = call.declared.take();
            if let Some(error) = declared.config_error {
                return Err(error.into());
            }
            ran.unwrap_or_else(|| Err(ScriptError::new(path, Position::NONE, "it did not run")))?;
            self.keep_constants(&scope);
            Ok(declared.all)
        })
    }

    fn keep_constants(&mut self, scope: &Scope) {
        let mut constants = Map::new();
        let mut global = Module::new();
        // The scope gives the newest first, and that one shadows the others.
        for (name, is_constant, value) in scope.iter_raw() {
            if is_constant && !constants.contains_key(name) {
                let value = value.flatten_clone();
                // `global::NAME` does not copy, so a closure must not be reachable through it.
                if crate::value::to_json(&value).is_ok() {
                    global.set_var(name, value.clone());
                }
                constants.insert(name.into(), value);
            }
        }
        self.engine.register_static_module("global", global.into());
        self.script.constants.get_or_init(|| constants);
    }
}

fn engine(limits: ScriptLimits) -> Engine {
    let mut engine = Engine::new_raw();
    for module in LIBRARY.iter() {
        engine.register_global_module(module.clone());
    }
    // To Rhai, zero means no limit.
    let items = (limits.memory / 128).max(1);
    engine.set_max_string_size((limits.memory / 4).max(1));
    engine.set_max_array_size(items).set_max_map_size(items);
    engine.set_max_call_levels(limits.depth);
    engine.on_progress(|_| (!current().is_ok_and(|call| call.tick())).then_some(Dynamic::UNIT));
    engine.on_print(|line| log(Level::Info, line));
    engine.on_debug(|line, _, _| log(Level::Debug, line));
    #[allow(deprecated, reason = "Rhai marks its volatile API this way")]
    engine.on_var(variable);
    engine
}

fn log(level: Level, line: &str) {
    if let Ok(call) = current() {
        call.log(level, line);
    }
}

/// Called before each use of a variable. It lets functions read top-level constants by name.
fn variable(name: &str, index: usize, context: EvalContext) -> Fallible<Option<Dynamic>> {
    let call = current()?;
    call.sample_memory(context.scope(), context.call_level())?;
    if index > 0 || context.scope().contains(name) {
        return Ok(None);
    }
    if let Some(constants) = call.script.constants.get() {
        return Ok(constants
            .get(name)
            .map(|constant| CapturedCopies::default().value(constant)));
    }
    let so_far = context.global_runtime_state().constants.as_ref();
    Ok(so_far.and_then(|constants| constants.read().ok()?.get(name).cloned()))
}
