//! The list of skills in the system prompt, within its budget.

use tenon_core::{Run, model::estimate_tokens};

use crate::{Library, Skill, load::escape_closing_tags};

const DEFAULT_TOKENS: u64 = 6000;
/// The built-in model reads its prompt on a CPU.
const LOCAL_TOKENS: u64 = 500;
/// Any fewer would be used up by the text around the list.
pub(crate) const FEWEST_TOKENS: u64 = 200;
/// The tokens that descriptions are cut to, until the list fits. The last leaves only names.
const DESCRIPTION_TOKENS: [u64; 11] = [192, 128, 96, 64, 48, 32, 24, 16, 12, 8, 0];

const INTRO: &str = "Skills are instructions for particular tasks. When a task fits one of these, \
    call load_skill with its name before you begin, and follow what it says.";

pub(crate) struct Catalog {
    pub text: String,
    /// Some of it did not fit, so the model needs a way to search.
    pub is_shortened: bool,
}

impl Library {
    pub(crate) fn catalog(&self, skills: &[&Skill], run: &Run) -> Catalog {
        let budget = self.catalog_tokens.unwrap_or_else(|| default_budget(run));
        let fitting = |cut: Option<u64>| {
            let mut lines = String::new();
            for skill in skills {
                lines += &line(skill, cut);
                // A token is estimated at four bytes at most, so this is over the budget already.
                if lines.len() as u64 > budget.saturating_mul(4) {
                    return None;
                }
            }
            let catalog = with_frame(&lines, cut.map(|_| skills.len()));
            (estimate_tokens(&catalog.text) <= budget).then_some(catalog)
        };
        let mut cuts = [None].into_iter().chain(DESCRIPTION_TOKENS.map(Some));
        cuts.find_map(fitting)
            .unwrap_or_else(|| as_many_names_as_fit(skills, budget))
    }
}

fn default_budget(run: &Run) -> u64 {
    match run.model_info(None) {
        Ok(model) if model.provider == "local" => LOCAL_TOKENS,
        Ok(model) => model.context_window.map_or(DEFAULT_TOKENS, |window| {
            (window / 10).clamp(FEWEST_TOKENS, DEFAULT_TOKENS)
        }),
        Err(_) => DEFAULT_TOKENS,
    }
}

fn as_many_names_as_fit(skills: &[&Skill], budget: u64) -> Catalog {
    let mut used = estimate_tokens(&with_frame("", Some(skills.len())).text);
    let names = skills.iter().map(|skill| line(skill, Some(0)));
    let names = names.take_while(|name| {
        used += estimate_tokens(name);
        used <= budget
    });
    with_frame(&names.collect::<String>(), Some(skills.len()))
}

fn with_frame(lines: &str, shortened_from: Option<usize>) -> Catalog {
    let mut text = format!("{INTRO}\n<skills>\n{lines}</skills>");
    if let Some(count) = shortened_from {
        text += &format!(
            "\nThis list is shortened. find_skills searches all {count} skills by their whole descriptions."
        );
    }
    Catalog {
        text,
        is_shortened: shortened_from.is_some(),
    }
}

/// A skill's line, with at most `cut` tokens of its description.
pub(crate) fn line(skill: &Skill, cut: Option<u64>) -> String {
    let name = &skill.name;
    let about = escape_closing_tags(&skill.description);
    let Some(cut) = cut.filter(|&cut| estimate_tokens(&about) > cut) else {
        return format!("- {name}: {about}\n");
    };
    let mut quarters = 0;
    let start = about.chars().take_while(|c| {
        quarters += if c.is_ascii() { 1 } else { 4 };
        quarters < cut * 4
    });
    match start.collect::<String>().trim_end() {
        "" => format!("- {name}\n"),
        start => format!("- {name}: {start}…\n"),
    }
}
