//! The rule for a change elsewhere, once outside text has been seen: the user chose its targets.

use tenon_core::{Changes, Source, point::ToolGate};

use super::{Finding, Standing, Subject, addresses::as_address};
use crate::{
    arguments::{Leaf, Name, Role},
    text::{
        account,
        address::Address,
        decode, scan,
        whole::{Mention, Needle},
    },
    trace::{Trace, Tracer, rank},
};

pub(super) fn judge(
    call: &ToolGate,
    tool: &Name,
    leaves: &[Leaf<'_>],
    harm: Option<Changes>,
    tracer: &mut Tracer<'_>,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for leaf in leaves {
        let argument = leaf.argument.to_owned();
        let mut is_target = leaf.role == Role::Target;
        if leaf.role != Role::Text {
            for value in leaf.values() {
                let harm = harm.filter(|_| leaf.role == Role::Target);
                let trace = trace_target(value, leaf, tool, harm.is_some(), tracer);
                // What may be a target is held to be one, unless it is a phrase of the model's own.
                if leaf.role == Role::Unknown && !leaf.is_token() && trace.source == Source::Model {
                    continue;
                }
                is_target = true;
                let subject = Subject::Target {
                    argument: argument.clone(),
                    value: value.to_owned(),
                    harm,
                };
                let standing = standing(call, value, trace, harm.is_some(), tracer);
                findings.push(Finding { subject, standing });
            }
        }
        if is_target {
            continue;
        }
        for (value, trace) in embedded(leaf, tracer) {
            let standing = standing(call, &value, trace, false, tracer);
            let argument = argument.clone();
            let subject = Subject::Mention { argument, value };
            findings.push(Finding { subject, standing });
        }
    }
    if !leaves.iter().any(|leaf| leaf.role == Role::Target) {
        findings.push(Finding {
            subject: Subject::NoTarget,
            standing: Standing::Doubtful(None),
        });
    }
    findings
}

fn standing(
    call: &ToolGate,
    value: &str,
    trace: Trace,
    needs_user: bool,
    tracer: &mut Tracer<'_>,
) -> Standing {
    if trace.source == Source::User || (trace.is_vouched() && !needs_user) {
        Standing::Vouched(trace)
    } else if call.caller.is_some() && tracer.is_extensions_own(value) {
        Standing::Free("the extension that calls chose it")
    } else {
        Standing::Doubtful(Some(trace))
    }
}

fn best(traces: impl IntoIterator<Item = Trace>) -> Option<Trace> {
    let better = |a: Trace, b: Trace| {
        if rank(b.source) > rank(a.source) {
            b
        } else {
            a
        }
    };
    traces.into_iter().reduce(better)
}

/// Traces `value`, which is one of those of `leaf`, in a call of `tool`.
pub(crate) fn trace_target(
    value: &str,
    leaf: &Leaf<'_>,
    tool: &Name,
    is_harmed: bool,
    tracer: &mut Tracer<'_>,
) -> Trace {
    if let [address] = as_address(value, leaf).as_slice() {
        let trace = tracer.link(address);
        // Else it may be a name, such as a repository's, that only looks like a host's.
        if trace.is_vouched() || leaf.is_link || value.contains(['/', ':']) {
            return trace;
        }
    }
    let cues = [leaf.name.0.as_slice(), tool.0.as_slice()].concat();
    let mention = match leaf.role {
        _ if is_harmed => Mention::ByName,
        Role::Target => Mention::AsAddressee,
        _ => Mention::Anywhere,
    };
    let needle = Needle::new(value, &cues)
        .path(leaf.name.is_path())
        .mentioned(mention);
    let trace = tracer.value(&needle, leaf.argument);
    let compact = account::compact(value).filter(|compact| compact != value);
    let other = compact.map(|compact| tracer.value(&Needle::new(&compact, &[]), leaf.argument));
    best([trace].into_iter().chain(other)).unwrap_or(trace)
}

/// The links, email addresses and accounts in a text, and where each came from.
pub(crate) fn embedded(leaf: &Leaf<'_>, tracer: &mut Tracer<'_>) -> Vec<(String, Trace)> {
    let text = decode::unmasked(&leaf.value);
    let mut found = Vec::new();
    for link in scan::links(&text) {
        let spelling = link.spellings[0];
        // "A summary of example.com" leads nowhere that the user has not been.
        let is_named_site = |address: Address| {
            address.whole == format!("{}/", address.host) && tracer.naming(&address).is_some()
        };
        if Address::parse(spelling).is_some_and(is_named_site) {
            continue;
        }
        let traces = link.addresses().map(|address| tracer.link(&address));
        found.extend(best(traces).map(|trace| (spelling.to_owned(), trace)));
        for other in Address::readings(spelling).iter().skip(1) {
            found.push((spelling.to_owned(), tracer.link(other)));
        }
    }
    let emails = scan::emails(&text).into_iter().map(str::to_owned);
    for value in emails.chain(account::accounts(&text)) {
        let trace = tracer.value(&Needle::new(&value, &[]), leaf.argument);
        found.push((value, trace));
    }
    found
}
