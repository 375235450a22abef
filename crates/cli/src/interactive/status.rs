//! The line under the input: the model, the context used and the cost.

use tenon_agent::usage::Total;
use tenon_agent::{
    Agent,
    model::Request,
    standard::{
        budget::{Query, Report},
        compact::context_used,
    },
};
use tenon_runtime::Event;

use crate::terminal::{
    custom_events::tokens,
    styled::{Line, Style},
};

#[derive(Default)]
pub struct Status {
    model: String,
    pub effort: Option<String>,
    used: Option<u64>,
    /// `used` is an estimate, not the provider's count.
    is_estimate: bool,
    window: Option<u64>,
    has_price: bool,
    total: Option<Total>,
}

impl Status {
    /// From the session's journal. What cannot be read is unknown.
    pub async fn read(agent: &Agent, session: &str, preset: &str) -> Self {
        let info = agent.model(preset).map(|model| model.info().clone()).ok();
        let context = context_used(agent, session, Some(preset)).await.ok();
        let report = report(agent, session).await;
        Self {
            model: preset.to_owned(),
            effort: None,
            used: context.map(|context| context.tokens),
            is_estimate: context.is_some_and(|context| !context.counted && context.tokens > 0),
            window: context.and_then(|context| context.window),
            has_price: info.is_some_and(|info| info.price.is_some() || info.reports_cost),
            total: report.ok().map(|report| report.total),
        }
    }

    /// Updates the figures from a run's event, without reading the store.
    pub fn follow(&mut self, event: &Event) {
        let Event::Usage(record) = event else {
            return;
        };
        self.total.iter_mut().for_each(|total| total.add(record));
        if record.purpose == Request::STEP && record.usage.input.is_some() {
            let all = Total::from_iter([&**record]).tokens();
            self.used = Some(all.saturating_sub(record.usage.output.unwrap_or(0)));
            self.is_estimate = false;
        }
    }

    pub fn context(&self) -> Line {
        let Some(used) = self.used else {
            return Style::DIM.line("context unknown");
        };
        let tilde = if self.is_estimate { "~" } else { "" };
        let start = format!("context {tilde}{}", tokens(used));
        let Some(window) = self.window else {
            return Style::DIM.line(&format!("{start} of unknown"));
        };
        let percent = used.saturating_mul(100) / window.max(1);
        let style = if percent < 70 {
            Style::DIM
        } else {
            Style::YELLOW
        };
        style.line(&format!("{start} of {} ({percent}%)", tokens(window)))
    }

    /// Lays the parts out in as few rows as possible. `hint` is shown only if it fits on the last
    /// one.
    pub fn rows(&self, is_read_only: bool, hint: &str, width: usize) -> Vec<Line> {
        let cost = match &self.total {
            Some(total) if total.calls > 0 => total.cost_text(),
            Some(_) if self.has_price => "0".into(),
            _ => "unknown".into(),
        };
        let mut first = Line::default();
        if is_read_only {
            first = Style::YELLOW.line("read-only").with(Style::DIM, " · ");
        }
        first.push(Style::DIM, &self.model);
        if let Some(effort) = &self.effort {
            first.push(Style::DIM, &format!(" ({effort})"));
        }
        let mut rows = vec![first.truncate_to(width)];
        let parts = [self.context(), Style::DIM.line(&format!("cost {cost}"))];
        for (index, part) in parts.into_iter().chain([Style::DIM.line(hint)]).enumerate() {
            match rows.last_mut() {
                _ if part.is_empty() => {}
                Some(row) if row.width() + 3 + part.width() <= width => {
                    *row = row.clone().with(Style::DIM, " · ").followed_by(&part);
                }
                _ => rows.extend((index < 2).then(|| part.truncate_to(width))),
            }
        }
        rows
    }
}

pub async fn report(agent: &Agent, session: &str) -> Result<Report, tenon_agent::Error> {
    let mut query = Query::default();
    query.session = Some(session.to_owned());
    Ok(Report::read(&**agent.store(), &query).await?)
}
