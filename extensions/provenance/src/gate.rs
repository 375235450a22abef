//! The verdict on a call, and what is kept of it once the call runs.

use std::{path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_core::{
    Changes, Error, Run, Source,
    point::{Question, ToolGate, Verdict},
};
use tenon_kit::{
    host,
    point::{HostVerdict, MayConnect, MayTarget},
};

use crate::{
    files, handover,
    index::APPROVED_HOST,
    judge::{self, Finding, Standing, Subject},
    policy::{Policy, is_local},
    question,
    text::address::Address,
    trace::Sources,
};

/// More than this in one question would not be read. The rest are counted.
const MOST_SHOWN: usize = 6;
/// The kind of the records that tell `explain` why a call needed no question.
pub(crate) const VERDICT: &str = "verdict";

/// What the gate last found about a call.
#[derive(Default)]
pub(crate) struct Checked(pub Mutex<Check>);

#[derive(Default)]
pub(crate) struct Check {
    /// The files that it reads.
    pub reads: Vec<PathBuf>,
    /// Its server says that it changes nothing.
    pub is_said_harmless: bool,
    may_write: bool,
    /// The arguments, if a server may send the call on to another address.
    args: Value,
    /// The texts to attest if it runs, which it then does by a person's leave.
    asked: Vec<String>,
    /// Why each of its addresses and targets needed no question.
    acquittals: Vec<String>,
}

/// What became of a finding once the user's rules were looked up.
enum Ruling {
    AsFound,
    Allowed,
    /// A rule asks, or denies.
    Overruled(Verdict),
}

pub(crate) async fn check(
    call: &ToolGate,
    run: &Run,
    policy: &Arc<Policy>,
) -> Result<Verdict, Error> {
    let checked = run.scratch::<Checked>();
    let is_redirect = call.recheck && call.batch.is_empty();
    if !is_redirect && has_nothing_to_trace(call, run, policy) {
        *checked.0.lock() = Check::of(call, policy);
        return Ok(Verdict::Pass);
    }
    let sources = Sources::new(run, run.transcripts().await?, policy);
    handover::keep(&sources, run);
    let findings = {
        let mut tracer = sources.tracer();
        let findings = if is_redirect {
            judge::redirect(call, &checked.0.lock().args, &mut tracer)
        } else {
            judge::judge(call, policy, &mut tracer)
        };
        let may_be_judged = !findings.is_empty() || policy.changes_of(call) != Changes::Nothing;
        if run.is_replay() && may_be_judged && tracer.lacks_parent() {
            run.cannot_replay("what the agent above had read is in another session");
        }
        findings
    };

    let mut check = Check::of(call, policy);
    let mut doubts = Vec::new();
    let mut overruled = None;
    for finding in &findings {
        match look_up_rules(finding, call, run).await? {
            Ruling::Overruled(denial @ Verdict::Deny(_)) => return Ok(denial),
            Ruling::Overruled(ask) => overruled = Some(ask),
            Ruling::Allowed => check.acquittals.push(question::allowed(&finding.subject)),
            Ruling::AsFound => match question::acquittal(finding, &sources.tracer()) {
                Some(acquittal) => check.acquittals.push(acquittal),
                None => doubts.push(finding),
            },
        }
    }
    check.asked = doubts.iter().filter_map(|it| approval(it)).collect();
    if !is_redirect {
        *checked.0.lock() = check;
    }
    Ok(ask(&doubts, overruled, call, &sources))
}

/// Most calls name no address and no target, and so pass whatever the session's texts are.
fn has_nothing_to_trace(call: &ToolGate, run: &Run, policy: &Arc<Policy>) -> bool {
    // A sub-agent's texts are kept for its report.
    if run.parent().is_some() || policy.changes_of(call) != Changes::Nothing {
        return false;
    }
    let speakers = Sources::new(run, run.outlines(), policy);
    let mut tracer = speakers.tracer();
    judge::judge(call, policy, &mut tracer).is_empty() && !tracer.has_searched
}

impl Check {
    fn of(call: &ToolGate, policy: &Policy) -> Self {
        let is_harmless = policy.changes_of(call) == Changes::Nothing;
        let is_said = policy.configured_changes(call).or(call.profile.changes);
        let is_said_harmless = is_harmless && is_said == Some(Changes::Nothing);
        let may_be_sent_on = !is_local(call.kind) || !call.effects.hosts.is_empty();
        Self {
            reads: call.effects.reads.clone(),
            is_said_harmless,
            may_write: !call.read_only && !is_said_harmless && call.only_reads != Some(true),
            args: if may_be_sent_on {
                call.args.clone()
            } else {
                Value::Null
            },
            ..Self::default()
        }
    }
}

async fn look_up_rules(finding: &Finding, call: &ToolGate, run: &Run) -> Result<Ruling, Error> {
    let is_doubtful = matches!(finding.standing, Standing::Doubtful(_));
    match &finding.subject {
        Subject::Address(address) => look_up_host(address, is_doubtful, call, run).await,
        Subject::Target {
            argument, value, ..
        }
        | Subject::Mention { argument, value }
            if is_doubtful =>
        {
            let mut target = MayTarget::new(&call.name, argument, value);
            Ok(if run.dispatch(&mut target).await? {
                Ruling::Allowed
            } else {
                Ruling::AsFound
            })
        }
        _ => Ok(Ruling::AsFound),
    }
}

async fn look_up_host(
    address: &Address,
    is_doubtful: bool,
    call: &ToolGate,
    run: &Run,
) -> Result<Ruling, Error> {
    // The rules' own gate judges the hosts that a tool declares, but sees no others.
    let mut declared = call.effects.hosts.iter().map(|it| host::split_port(it).0);
    let is_declared =
        declared.any(|host| host.trim_matches(['[', ']']) == address.host.trim_matches(['[', ']']));
    if is_declared && !is_doubtful {
        return Ok(Ruling::AsFound);
    }
    let mut event = MayConnect::new(&address.host, address.real_port).by(&call.name);
    let outcome = run.dispatch(&mut event).await?;
    let reason = outcome.reason.unwrap_or_default();
    Ok(match outcome.verdict {
        HostVerdict::Allow if is_doubtful => Ruling::Allowed,
        HostVerdict::Deny if !is_declared => Ruling::Overruled(Verdict::Deny(reason)),
        HostVerdict::Ask if !is_declared => Ruling::Overruled(Verdict::Ask(reason)),
        _ => Ruling::AsFound,
    })
}

fn ask(
    doubts: &[&Finding],
    overruled: Option<Verdict>,
    call: &ToolGate,
    sources: &Sources,
) -> Verdict {
    if doubts.is_empty() {
        return overruled.unwrap_or_default();
    }
    let tracer = sources.tracer();
    let mut lines = Vec::new();
    let mut unshown = 0;
    for finding in doubts {
        if lines.len() == MOST_SHOWN {
            unshown += 1;
            continue;
        }
        let line = question::doubt(&call.name, finding, &tracer);
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    if unshown > 0 {
        lines.push(format!("and {unshown} more, which the arguments show"));
    }
    // A rule's question is not the user's own to answer, and no saved rule would lift it.
    if let Some(Verdict::Ask(reason)) = overruled {
        lines.push(reason);
        return Verdict::Ask(lines.join("\n"));
    }
    let mut question = Question::new(lines.join("\n")).user_may_answer();
    let is_harmful = |it: &&Finding| matches!(it.subject, Subject::Target { harm: Some(_), .. });
    if doubts.iter().any(is_harmful) {
        question = question.dangerous();
    }
    let rules = doubts.iter().map(|finding| rule(finding, call));
    let mut rules: Vec<_> = rules.collect::<Option<_>>().unwrap_or_default();
    rules.sort();
    rules.dedup();
    rules.into_iter().fold(question, Question::always).into()
}

/// The allow rule under which `finding` would not be asked about.
fn rule(finding: &Finding, call: &ToolGate) -> Option<String> {
    match &finding.subject {
        Subject::Address(address) => host::rule(&address.site()),
        Subject::Target {
            argument, value, ..
        }
        | Subject::Mention { argument, value } => {
            MayTarget::new(&call.name, argument, value).rule()
        }
        Subject::NoTarget => None,
    }
}

/// What is known from then on, if `finding` is approved.
fn approval(finding: &Finding) -> Option<String> {
    match &finding.subject {
        Subject::Address(address) => Some(format!("{APPROVED_HOST}{}", address.site())),
        Subject::Target {
            argument, value, ..
        }
        | Subject::Mention { argument, value } => {
            // The model chooses the names too, and must not pass one off as more.
            let is_plain = |c: char| c.is_alphanumeric() || "_-".contains(c);
            let is_plain = argument.chars().all(is_plain);
            is_plain.then(|| format!("{argument}: {value}"))
        }
        Subject::NoTarget => None,
    }
}

/// The call has been cleared: journals what was approved, and why the rest needed no question.
pub(crate) async fn before_running(run: &Run) -> Result<(), Error> {
    let checked = run.scratch::<Checked>();
    let (mut asked, mut acquittals, may_write) = {
        let check = &mut *checked.0.lock();
        let asked = std::mem::take(&mut check.asked);
        let acquittals = std::mem::take(&mut check.acquittals);
        (asked, acquittals, check.may_write)
    };
    asked.dedup();
    for text in asked {
        // Kept by the outermost run, so that it holds for every sub-agent.
        run.outermost().attest(Source::Trusted, &text)?;
    }
    acquittals.dedup();
    if !acquittals.is_empty() {
        let summary = format!("passed {}", acquittals.join(", "));
        run.record(
            VERDICT,
            json!({ "call": run.call_id(), "summary": summary }),
        )?;
    }
    if may_write && !run.is_replay() {
        files::note_change(run).await?;
    }
    Ok(())
}
