//! What a script's top level declares: hooks, tools, commands, followers, points and events.

use rhai::{Dynamic, FnPtr, Map, Module, NativeCallContext as Context, Position};
use serde_json::{Value, json};
use tenon_core::{ConfigError, hook::JsonPoint};
use tenon_kit::host_api::{HookOptions, ToolDeclaration};

use super::read;
use crate::{Fallible, call::current, handler::Function, value};

const MAX_DECLARATIONS: usize = 1000;

#[derive(Default)]
pub(crate) struct Declared {
    pub all: Vec<Declaration>,
    /// Kept with its key, so that the loader can point to the setting's line.
    pub config_error: Option<ConfigError>,
}

pub(crate) struct Declaration {
    pub name: String,
    pub at: Position,
    pub kind: DeclarationKind,
}

pub(crate) enum DeclarationKind {
    /// A hook or an observer: which, is known only once every extension has loaded.
    On(HookOptions, Function),
    Tool(Box<ToolDeclaration>, Function),
    Command(String, Function),
    Follow(Function),
    Point(JsonPoint),
    Event(Value),
    Web(crate::web::WebPart),
}

pub(super) fn register(module: &mut Module) {
    module.set_native_fn("on", on);
    module.set_native_fn("on", |context: Context, name: &str, hook: FnPtr| {
        on(context, name, Map::new(), hook)
    });
    module.set_native_fn("tool", tool);
    module.set_native_fn(
        "tool",
        |context: Context, name: &str, description: &str, schema: Map, run: FnPtr| {
            tool(context, name, description, schema, Map::new(), run)
        },
    );
    module.set_native_fn(
        "command",
        |context: Context, name: &str, description: &str, run: FnPtr| {
            let kind = DeclarationKind::Command(description.to_owned(), function(&context, run)?);
            declare(&context, name, kind)
        },
    );
    module.set_native_fn("follow", |context: Context, follower: FnPtr| {
        declare(
            &context,
            "",
            DeclarationKind::Follow(function(&context, follower)?),
        )
    });
    module.set_native_fn("define_point", define_point);
    module.set_native_fn("define_point", |context: Context, name: &str| {
        define_point(context, name, Map::new())
    });
    module.set_native_fn("define_event", |context: Context, name: &str| {
        declare(
            &context,
            name,
            DeclarationKind::Event(json!({ "type": "object" })),
        )
    });
    module.set_native_fn(
        "define_event",
        |context: Context, name: &str, schema: Map| {
            declare(
                &context,
                name,
                DeclarationKind::Event(value::to_json(&schema.into())?),
            )
        },
    );
}

fn on(context: Context, name: &str, options: Map, hook: FnPtr) -> Fallible<()> {
    let options = read("the options of `on`", &options.into())?;
    declare(
        &context,
        name,
        DeclarationKind::On(options, function(&context, hook)?),
    )
}

fn define_point(context: Context, name: &str, mut options: Map) -> Fallible<()> {
    options.insert("name".into(), name.into());
    let point = read("the options of `define_point`", &options.into())?;
    declare(&context, name, DeclarationKind::Point(point))
}

fn tool(
    context: Context,
    name: &str,
    description: &str,
    schema: Map,
    mut options: Map,
    run: FnPtr,
) -> Fallible<()> {
    const WHAT: &str = "the options of `tool`";
    let not_options = ["name", "description", "parameters", "effects"];
    if let Some(key) = not_options.iter().find(|key| options.contains_key(**key)) {
        return Err(format!("{WHAT}: unknown key `{key}`").into());
    }
    options.insert("name".into(), name.into());
    options.insert("description".into(), description.into());
    options.insert("parameters".into(), schema.into());
    let tool: ToolDeclaration = read(WHAT, &options.into())?;
    tool.check().map_err(|error| format!("{WHAT}: {error}"))?;
    let kind = DeclarationKind::Tool(Box::new(tool), function(&context, run)?);
    declare(&context, name, kind)
}

pub(super) fn function(context: &Context, pointer: FnPtr) -> Fallible<Function> {
    let call = current()?;
    let name = pointer.fn_name();
    crate::meter::size_in_bytes([&Dynamic::from(pointer.clone())]).map_err(|why| call.halt(why))?;
    let all = || call.script.parsed.ast.iter_functions();
    let own = all().filter(|function| function.name == name);
    let counts: Vec<_> = own.map(|function| function.params.len()).collect();
    let captured = pointer.curry().len();
    if counts.is_empty() {
        let named = all().map(|function| function.name);
        let hint = tenon_text::did_you_mean(name, named.filter(|name| !name.contains('$')));
        return Err(format!("the script has no function `{name}`{hint}").into());
    }
    let takes_argument = counts.contains(&(captured + 1));
    if !takes_argument && !counts.contains(&captured) {
        let given_to = context.fn_name();
        return Err(format!("a function for `{given_to}` takes one argument, or none").into());
    }
    Ok(Function {
        pointer,
        takes_argument,
        at: context.call_position(),
    })
}

pub(super) fn declare(context: &Context, name: &str, kind: DeclarationKind) -> Fallible<()> {
    let call = current()?;
    if !call.is_loading() {
        let function = context.fn_name();
        return Err(format!("`{function}` works only while the script loads").into());
    }
    let all = &mut call.declared.borrow_mut().all;
    if all.len() >= MAX_DECLARATIONS {
        return Err(format!("a script declares at most {MAX_DECLARATIONS} things").into());
    }
    all.push(Declaration {
        name: name.to_owned(),
        at: context.call_position(),
        kind,
    });
    Ok(())
}
