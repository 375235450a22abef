//! What a replay found, and its text.

use serde::Serialize;
use tenon_text::one_line;

use crate::{
    Act, Change, Verdict,
    act::phrase,
    page::{Page, Style, count},
};

/// How many decisions are named for one reason why they cannot be replayed.
const MAX_EXAMPLES: usize = 5;

/// What [`replay`](crate::replay) gives.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The session.
    pub session: String,
    /// How many decisions came out as they did at the time.
    pub same: u64,
    /// The decisions that differ now.
    pub differences: Vec<Finding>,
    /// The decisions that cannot be made again as they were. These are not differences.
    pub not_replayable: Vec<Finding>,
    /// The extensions that guarded one of its runs, and guard nothing now.
    pub removed_guards: Vec<String>,
    /// The extensions that the options left out, among those that the agent or the session has.
    pub left_out: Vec<String>,
}

/// One decision.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The position of the journal's entry that led to it.
    pub position: u64,
    /// The run's number in the session, from 1; 0 before any.
    pub run: u32,
    /// The step's number in the run, from 1; 0 before any.
    pub step: u32,
    /// The point.
    pub point: String,
    /// The id of the call that it is about.
    pub call: Option<String>,
    /// What it is about, on one line.
    pub subject: String,
    /// What was decided.
    pub was: Ruling,
    /// What is decided now, if the hooks could be asked.
    pub now: Option<Ruling>,
    /// At `tool_args`: from the arguments that ran to those that would run now.
    pub changes: Vec<Change>,
    /// Why it is not replayable, or what is known of why it differs.
    pub why: Option<String>,
}

/// What a chain decided.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Ruling {
    /// The decision.
    pub verdict: Verdict,
    /// The extensions that made it.
    pub by: Vec<String>,
    /// The first one's reason, or its error.
    pub reason: Option<String>,
    /// Part of the text that came of a rewrite.
    pub text: Option<String>,
}

impl Ruling {
    pub(super) fn of(acts: &[Act]) -> Self {
        let verdict = acts.iter().map(|act| act.verdict).max();
        let verdict = verdict.unwrap_or(Verdict::Passed);
        let decides = |act: &&Act| act.verdict == verdict && verdict != Verdict::Passed;
        let mut by: Vec<String> = Vec::new();
        for act in acts.iter().filter(decides) {
            if !by.contains(&act.extension) {
                by.push(act.extension.clone());
            }
        }
        Self {
            verdict,
            by,
            reason: acts.iter().filter(decides).find_map(|a| a.reason.clone()),
            text: None,
        }
    }

    fn write(&self, page: &mut Page, point: &str) {
        if self.verdict == Verdict::Passed {
            page.plain(match point {
                "tool_gate" => "allowed",
                "approval" => "left to a person",
                "tool_run" => "left to the tool",
                "step_end" => "left to the model",
                _ => "unchanged",
            });
            return;
        }
        page.put(Style::Name, self.by.join(" and ")).plain(" ");
        page.put(self.verdict.into(), phrase(self.verdict, point));
        let said = self.reason.as_deref().or(self.text.as_deref());
        page.quote(said.unwrap_or_default(), 300);
    }
}

impl Report {
    /// Whether any decision differs. A removed guard counts only through what it decided.
    pub fn differs(&self) -> bool {
        !self.differences.is_empty()
    }

    /// Lines that are safe for a terminal, with ANSI colours if `colour`.
    pub fn render(&self, colour: bool) -> String {
        let mut page = Page::new(colour);
        for finding in &self.differences {
            finding.title(page.line(0).put(Style::Bad, "Differs").plain("  "));
            finding
                .was
                .write(page.line(1).plain("was: "), &finding.point);
            if let Some(now) = &finding.now {
                now.write(page.line(1).plain("now: "), &finding.point);
            }
            page.details([finding.why.clone()]);
            for change in &finding.changes {
                page.line(2).plain(change.line());
            }
            page.line(0);
        }
        self.write_not_replayable(&mut page);
        let lists = [
            ("Guards that are gone", &self.removed_guards),
            ("Left out", &self.left_out),
        ];
        for (title, names) in lists.into_iter().filter(|(_, names)| !names.is_empty()) {
            page.line(0).put(Style::Notable, title);
            page.plain(": ").put(Style::Name, names.join(", "));
        }
        match self.differences.len() as u64 {
            0 => page.line(0).put(Style::Good, "No decision differs"),
            1 => page.line(0).put(Style::Bad, "1 decision differs"),
            many => page
                .line(0)
                .put(Style::Bad, format!("{many} decisions differ")),
        };
        page.plain(format!("; {} the same", self.same));
        if !self.not_replayable.is_empty() {
            page.plain(format!(", {} not replayable", self.not_replayable.len()));
        }
        page.plain(".");
        page.finish()
    }

    fn write_not_replayable(&self, page: &mut Page) {
        let mut groups: Vec<Vec<&Finding>> = Vec::new();
        for finding in &self.not_replayable {
            match groups.iter_mut().find(|group| group[0].why == finding.why) {
                Some(group) => group.push(finding),
                None => groups.push(vec![finding]),
            }
        }
        for group in groups {
            page.line(0).put(Style::Notable, "Not replayable");
            page.quote(group[0].why.as_deref().unwrap_or_default(), 300);
            for finding in group.iter().take(MAX_EXAMPLES) {
                finding.title(page.line(1));
                if let Some(now) = &finding.now {
                    finding
                        .was
                        .write(page.line(2).plain("was: "), &finding.point);
                    now.write(page.line(2).plain("now, perhaps: "), &finding.point);
                }
            }
            if let Some(more @ 1..) = group.len().checked_sub(MAX_EXAMPLES) {
                let more = count(more as u64, "more decision");
                page.line(1).put(Style::Dim, format!("and {more}"));
            }
            page.line(0);
        }
    }
}

impl Finding {
    fn title(&self, page: &mut Page) {
        let numbered = |name, number| (number > 0).then(|| format!("{name} {number}"));
        page.put(Style::Bold, one_line(&self.subject, 160))
            .details([
                numbered("run", self.run),
                numbered("step", self.step),
                Some(self.point.clone()),
            ]);
    }
}
