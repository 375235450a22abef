//! What a script gives to a server: routes, webhooks, pages, channels and schedules.

use rhai::{AST, ASTNode, Expr, FnPtr, Map, Module, NativeCallContext as Context, Stmt};
use tenon_kit::serving::{Channel, Page, Route, Schedule};

use super::{
    DeclarationKind,
    declare::{declare, function},
    read,
};
use crate::{Fallible, call::current, web::WebPart};

pub(super) fn register(module: &mut Module) {
    module.set_native_fn("route", route);
    module.set_native_fn(
        "route",
        |context: Context, method: &str, path: &str, answer: FnPtr| {
            route(context, method, path, Map::new(), answer)
        },
    );
    module.set_native_fn("webhook", webhook);
    module.set_native_fn("webhook", |context: Context, path: &str, answer: FnPtr| {
        webhook(context, "POST", path, answer)
    });
    module.set_native_fn("schedule", schedule);
    module.set_native_fn("page", page);
    module.set_native_fn("page_file", |context: Context, path: &str, text: &str| {
        current()?.count_kept(&text.into())?;
        declare(
            &context,
            path,
            DeclarationKind::Web(WebPart::File(path.into(), text.into())),
        )
    });
    module.set_native_fn("channel", |context: Context, name: &str| {
        channel(context, name, Map::new(), None)
    });
    module.set_native_fn("channel", |context: Context, name: &str, options: Map| {
        channel(context, name, options, None)
    });
    module.set_native_fn(
        "channel",
        |context: Context, name: &str, snapshot: FnPtr| {
            channel(context, name, Map::new(), Some(snapshot))
        },
    );
    module.set_native_fn(
        "channel",
        |context: Context, name: &str, options: Map, snapshot: FnPtr| {
            channel(context, name, options, Some(snapshot))
        },
    );
}

fn route(
    context: Context,
    method: &str,
    path: &str,
    mut options: Map,
    answer: FnPtr,
) -> Fallible<()> {
    options.insert("method".into(), method.into());
    options.insert("path".into(), path.into());
    let route: Route = read("the options of `route`", &options.into())?;
    if route.webhook {
        return Err("for a route with no login, call `webhook(path, function)`".into());
    }
    add_route(&context, route, answer)
}

fn webhook(context: Context, method: &str, path: &str, answer: FnPtr) -> Fallible<()> {
    if !current()?
        .script
        .parsed
        .webhooks
        .iter()
        .any(|shown| shown == path)
    {
        let why = "write a webhook's path out in the call: `tenon ext add` shows it before the script runs";
        return Err(why.into());
    }
    add_route(&context, Route::new(method, path).webhook(), answer)
}

fn add_route(context: &Context, route: Route, answer: FnPtr) -> Fallible<()> {
    route.check()?;
    let path = route.path.clone();
    let part = WebPart::Route(route, function(context, answer)?);
    declare(context, &path, DeclarationKind::Web(part))
}

/// The paths that are written out in calls of `webhook`. No other can be declared.
pub(crate) fn read_webhooks(ast: &AST) -> Vec<String> {
    let mut paths = Vec::new();
    ast.walk(&mut |nodes| {
        if let Some(ASTNode::Stmt(Stmt::FnCall(call, _)) | ASTNode::Expr(Expr::FnCall(call, _))) =
            nodes.last()
            && call.name == "webhook"
            && let [.., Expr::StringConstant(path, _), _] = &call.args[..]
        {
            paths.push(path.to_string());
        }
        true
    });
    paths.sort();
    paths.dedup();
    paths
}

fn schedule(context: Context, name: &str, when: &str, work: FnPtr) -> Fallible<()> {
    let schedule = Schedule::new(name, when);
    schedule.check()?;
    let part = WebPart::Schedule(schedule, function(&context, work)?);
    declare(&context, name, DeclarationKind::Web(part))
}

fn page(context: Context, name: &str, mut options: Map) -> Fallible<()> {
    options.insert("name".into(), name.into());
    let page: Page = read("the options of `page`", &options.into())?;
    page.check()?;
    declare(&context, name, DeclarationKind::Web(WebPart::Page(page)))
}

fn channel(
    context: Context,
    name: &str,
    mut options: Map,
    snapshot: Option<FnPtr>,
) -> Fallible<()> {
    options.insert("name".into(), name.into());
    let channel: Channel = read("the options of `channel`", &options.into())?;
    channel.check()?;
    if channel.snapshot && snapshot.is_none() {
        return Err("for a snapshot, give `channel` a function that makes it".into());
    }
    let snapshot = snapshot
        .map(|pointer| function(&context, pointer))
        .transpose()?;
    declare(
        &context,
        name,
        DeclarationKind::Web(WebPart::Channel(channel, snapshot)),
    )?;
    current()?
        .script
        .guest
        .channels
        .lock()
        .push(name.to_owned());
    Ok(())
}
