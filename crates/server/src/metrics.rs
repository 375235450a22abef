//! What this process has done since it started, for Prometheus.

use std::{collections::HashMap, sync::Arc, time::Instant};

use parking_lot::Mutex;
use prometheus::{
    CounterVec, HistogramOpts, HistogramVec, IntGauge, Opts, Registry, TextEncoder, core::Collector,
};
use serde::Serialize;
use serde_json::json;
use tenon_agent::{
    Agent, CallStatus, Event, RunEnd, event::Observed, hook::Tally, journal::UsageRecord, usage,
};
use tenon_runtime::is_cut_off;

const RUN_SECONDS: [f64; 10] = [0.1, 0.5, 1., 2.5, 5., 15., 30., 60., 300., 1800.];

pub(crate) struct Metrics {
    registry: Registry,
    runs: CounterVec,
    run_seconds: HistogramVec,
    sessions: IntGauge,
    requests: CounterVec,
    request_seconds: CounterVec,
    tokens: CounterVec,
    cost: CounterVec,
    calls: CounterVec,
    hook_calls: CounterVec,
    hook_seconds: CounterVec,
    failures: CounterVec,
    responses: CounterVec,
    /// When each run that is going began or went on.
    began: Mutex<HashMap<String, Instant>>,
}

fn registered<T: Collector + Clone + 'static>(all: &Registry, metric: T) -> prometheus::Result<T> {
    all.register(Box::new(metric.clone())).map(|()| metric)
}

/// An enum's name in JSON, as a label's value.
fn label(value: impl Serialize) -> String {
    json!(value).as_str().unwrap_or_default().to_owned()
}

impl Metrics {
    /// The events that the metrics count, which include those that `Activity` reports.
    pub const EVENTS: [&str; 5] = [
        "run_start",
        "run_end",
        "usage",
        "tool_result",
        "hook_failed",
    ];

    pub fn new() -> prometheus::Result<Self> {
        let registry = Registry::new_custom(Some("tenon".into()), None)?;
        let counter = |name: &str, labels: &[&str], help: &str| {
            registered(&registry, CounterVec::new(Opts::new(name, help), labels)?)
        };
        let by_hook = ["extension", "point"];
        let run_seconds = HistogramOpts::new("run_seconds", "Time until a run ended or waited");
        let run_seconds = HistogramVec::new(run_seconds.buckets(RUN_SECONDS.into()), &["outcome"])?;
        let sessions = IntGauge::new("active_sessions", "Sessions being run or handed over")?;
        let metrics = Self {
            runs: counter(
                "runs_total",
                &["outcome"],
                "Runs that ended or began to wait",
            )?,
            run_seconds: registered(&registry, run_seconds)?,
            sessions: registered(&registry, sessions)?,
            requests: counter("model_requests_total", &["model", "result"], "Attempts")?,
            request_seconds: counter("model_seconds_total", &["model"], "Time in attempts")?,
            tokens: counter(
                "tokens_total",
                &["model", "kind"],
                "Tokens that were counted",
            )?,
            cost: counter("cost_total", &["model"], "Cost, where it is known")?,
            calls: counter("tool_calls_total", &["tool", "status"], "Calls that ended")?,
            hook_calls: counter("hook_calls_total", &by_hook, "Calls of hooks")?,
            hook_seconds: counter("hook_seconds_total", &by_hook, "Time in hooks")?,
            failures: counter("hook_failures_total", &by_hook, "Extensions' failures")?,
            responses: counter("http_responses_total", &["status"], "Answers to requests")?,
            began: Mutex::default(),
            registry,
        };
        // A rate misses a series' first step unless it has seen the zero.
        for outcome in [
            "done",
            "waiting",
            "stopped",
            "cancelled",
            "failed",
            "cut_off",
        ] {
            metrics.runs.with_label_values(&[outcome]);
        }
        Ok(metrics)
    }

    pub fn observe(&self, observed: &Observed) {
        let is_child = observed
            .run
            .as_ref()
            .is_some_and(|run| run.parent.is_some());
        match &*observed.event {
            Event::RunStart { id, .. } if !is_child => {
                self.began.lock().insert(id.clone(), Instant::now());
            }
            Event::RunEnd(end) if !is_child => self.count_run(end),
            Event::Usage(record) => self.count_request(record),
            Event::ToolResult(result) => {
                // A model can make up any number of names.
                let is_known = result.status != CallStatus::UnknownTool;
                let tool = if is_known { &*result.name } else { "" };
                self.calls
                    .with_label_values(&[tool, &label(result.status)])
                    .inc();
            }
            Event::HookFailed(failure) => {
                self.failures
                    .with_label_values(&[&failure.extension, &failure.point])
                    .inc();
            }
            _ => {}
        }
    }

    fn count_run(&self, end: &RunEnd) {
        let outcome = if is_cut_off(end) {
            "cut_off".into()
        } else {
            label(end.outcome)
        };
        let outcome = [outcome];
        self.runs.with_label_values(&outcome).inc();
        if let Some(began) = self.began.lock().remove(&end.id) {
            self.run_seconds
                .with_label_values(&outcome)
                .observe(began.elapsed().as_secs_f64());
        }
    }

    fn count_request(&self, record: &UsageRecord) {
        let model = &*record.model;
        let usage = record.usage;
        let result = record
            .error
            .as_ref()
            .map_or("ok".into(), |error| label(error.kind));
        self.requests.with_label_values(&[model, &result]).inc();
        self.request_seconds
            .with_label_values(&[model])
            .inc_by(record.millis as f64 / 1e3);
        for (kind, count) in [
            ("input", usage.input),
            ("output", usage.output),
            ("cache_read", usage.cache_read),
            ("cache_write", usage.cache_write),
        ] {
            if let Some(count) = count {
                self.tokens
                    .with_label_values(&[model, kind])
                    .inc_by(count as f64);
            }
        }
        if let Some(cost) = usage::cost(record).filter(|cost| *cost > 0.0) {
            self.cost.with_label_values(&[model]).inc_by(cost);
        }
    }

    pub fn count_response(&self, status: &str) {
        self.responses.with_label_values(&[status]).inc();
    }

    pub fn text(&self, active_sessions: usize) -> prometheus::Result<String> {
        self.sessions
            .set(active_sessions.try_into().unwrap_or(i64::MAX));
        TextEncoder::new().encode_to_string(&self.registry.gather())
    }
}

/// An agent whose hooks' counts and timings are added to the metrics, so that they outlast it.
pub(crate) struct MeteredAgent {
    agent: Agent,
    metrics: Arc<Metrics>,
    /// What has been added so far, by point and place in its chain.
    counted: Mutex<HashMap<(String, usize), Tally>>,
}

impl MeteredAgent {
    pub fn new(agent: Agent, metrics: &Arc<Metrics>) -> Arc<Self> {
        Arc::new(Self {
            agent,
            metrics: metrics.clone(),
            counted: Mutex::default(),
        })
    }

    pub fn flush(&self) {
        let metrics = &self.metrics;
        let mut counted = self.counted.lock();
        for point in self.agent.points() {
            for (place, hook) in point.hooks.iter().enumerate() {
                let now = hook.tally;
                let labels = [&hook.extension, &point.name];
                let before = counted
                    .insert((point.name.clone(), place), now)
                    .unwrap_or_default();
                let seconds = (now.micros - before.micros) as f64 / 1e6;
                metrics
                    .hook_calls
                    .with_label_values(&labels)
                    .inc_by((now.calls - before.calls) as f64);
                metrics
                    .hook_seconds
                    .with_label_values(&labels)
                    .inc_by(seconds);
                metrics.failures.with_label_values(&labels);
            }
        }
    }
}

impl AsRef<Agent> for MeteredAgent {
    fn as_ref(&self) -> &Agent {
        &self.agent
    }
}

impl Drop for MeteredAgent {
    fn drop(&mut self) {
        self.flush();
    }
}
