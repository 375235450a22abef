//! `tenon usage`.

use std::collections::BTreeMap;

use chrono::{Local, NaiveDate};
use serde_json::{Map, Value, json};
use tenon_agent::standard::budget::{Query, Report, Total, parse_day};

use crate::{
    args::Common,
    exit::{Exit, Failure},
    launch,
    terminal::{self, table},
};

const COLUMNS: [&str; 6] = [
    "CALLS",
    "INPUT",
    "OUTPUT",
    "CACHE READ",
    "CACHE WRITE",
    "COST",
];

#[derive(clap::Args)]
pub struct Args {
    /// Only this table, instead of all four
    #[arg(long, value_enum)]
    by: Option<By>,
    /// Only from this day on: YYYY-MM-DD or `today`, in local time
    #[arg(long, value_name = "DATE", value_parser = parse_day)]
    since: Option<NaiveDate>,
    /// Only up to the end of this day
    #[arg(long, value_name = "DATE", value_parser = parse_day)]
    until: Option<NaiveDate>,
    /// Only this user's
    #[arg(long, value_name = "ID")]
    user: Option<String>,
    /// Only this preset's
    #[arg(long, value_name = "PRESET")]
    model: Option<String>,
    /// Print CSV, with a row for each day, user, model and session
    #[arg(long, conflicts_with_all = ["by", "json"])]
    csv: bool,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum By {
    Day,
    Model,
    Session,
    User,
}

impl By {
    const ALL: [Self; 4] = [Self::Day, Self::Model, Self::Session, Self::User];

    fn of(self, report: &Report) -> (&'static str, &BTreeMap<String, Total>) {
        match self {
            Self::Day => ("day", &report.days),
            Self::Model => ("model", &report.models),
            Self::Session => ("session", &report.sessions),
            Self::User => ("user", &report.users),
        }
    }
}

pub async fn run(common: &Common, args: Args) -> Result<Exit, Failure> {
    if args.until.is_some() && args.since > args.until {
        return Err(Failure::usage("`--since` is after `--until`"));
    }
    let store = launch::store(&launch::setup(common)?)?;
    let mut query = Query::default();
    query.since = args.since;
    query.until = args.until;
    query.user = args.user;
    query.model = args.model;
    if args.csv {
        terminal::print(&Report::csv(&*store, &query).await?)?;
        return Ok(Exit::Done);
    }
    let report = Report::read(&*store, &query).await?;
    match (common.json, args.by) {
        (true, Some(by)) => terminal::print_json(&objects(by, &report))?,
        (true, None) => {
            let list = |by: By| (format!("by_{}", by.of(&report).0), objects(by, &report));
            let mut all = Map::from_iter(By::ALL.map(list));
            let now = Local::now();
            all.insert("today".into(), now.date_naive().to_string().into());
            all.insert("utc_offset".into(), now.offset().to_string().into());
            all.insert("total".into(), json!(report.total));
            terminal::print_json(&all)?;
        }
        (false, _) if report.total.calls == 0 => terminal::note("No model calls are recorded."),
        (false, Some(by)) => print(&[by], &report)?,
        (false, None) => print(&By::ALL, &report)?,
    }
    Ok(Exit::Done)
}

fn objects(by: By, report: &Report) -> Value {
    let (name, totals) = by.of(report);
    let object = |(key, total): (&String, &Total)| {
        let mut fields = Map::from_iter([(name.to_owned(), json!(key))]);
        if let Value::Object(sums) = json!(total) {
            fields.extend(sums);
        }
        Value::Object(fields)
    };
    totals.iter().map(object).collect()
}

fn print(tables: &[By], report: &Report) -> Result<(), Failure> {
    for by in tables {
        let (name, totals) = by.of(report);
        let name = name.to_uppercase();
        let rows: Vec<_> = totals.iter().map(|(key, total)| row(key, total)).collect();
        table::print_table(&[&[name.as_str()], &COLUMNS[..]].concat(), &rows)?;
        terminal::print("\n")?;
    }
    let total = report.total;
    let calls = total.calls;
    let cost = total.cost_text();
    let tokens = count(Some(total.tokens()), &total);
    let mut text = format!("Total: calls {calls}, tokens {tokens}, cost {cost}\n");
    if let Some(rate) = total.cache_hit_rate() {
        text += &format!(
            "{:.0}% of the input was read from the cache.\n",
            rate * 100.0
        );
    }
    if total.is_partial() {
        text += &format!(
            "This is partial: {} call(s) lack a token count, and {} a whole cost. \
             A cost needs both the counts and the preset's `price`.\n",
            total.uncounted, total.unpriced
        );
    }
    terminal::print(&text)
}

fn row(key: &str, total: &Total) -> Vec<String> {
    let cached = |tokens: Option<u64>| tokens.map_or_else(|| "-".into(), |n| n.to_string());
    vec![
        if key.is_empty() { "(none)" } else { key }.to_owned(),
        total.calls.to_string(),
        count(total.input, total),
        count(total.output, total),
        cached(total.cache_read),
        cached(total.cache_write),
        total.cost_text(),
    ]
}

fn count(tokens: Option<u64>, total: &Total) -> String {
    match (tokens.unwrap_or(0), total.uncounted) {
        (tokens, 0) => tokens.to_string(),
        (0, _) => "unknown".into(),
        (tokens, _) => format!("{tokens} + unknown"),
    }
}
