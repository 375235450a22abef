//! The wording of the two prompts. It is sensitive: after a change, run the real-model tests.

use serde_json::json;
use tenon_core::model::Request;

use super::{
    calls,
    exchange::{self, Exchange},
    shorten::shorten,
    tools,
};
use crate::{
    engine::{Turn, Vocabulary},
    error::Result,
};

// Limits in tokens. Two cores read a few dozen a second.
const INSTRUCTIONS_LIMIT: usize = 512;
/// For all of an exchange's results together.
const RESULTS_LIMIT: usize = 2048;
const SMALLEST_RESULT_LIMIT: usize = 64;
/// For what extensions add to a question.
const ATTACHED_LIMIT: usize = 1024;
/// For each text in the choice prompt. The answer prompt has the user's words whole.
const CHOICE_LIMIT: usize = 512;

/// Questions that need no tool, whichever tools there are.
const DIRECT_EXAMPLES: [&str; 5] = [
    "Good morning!",
    "What is a compiler?",
    "Write a short poem about cats.",
    "Write a function that adds two numbers.",
    "What is 6 times 7?",
];

/// Examples that read a file. Without them, a question that only mentions a file gets a made-up
/// answer.
const READING_EXAMPLES: [(&str, &str); 4] = [
    ("What is in notes.txt?", "notes.txt"),
    ("Describe lib/app.py", "lib/app.py"),
    ("Which port does server.yaml set?", "server.yaml"),
    ("Give me a summary of docs/plan.md", "docs/plan.md"),
];

/// Both prompts start with the instructions, so these are read once. Both only grow at their end.
pub(super) struct Prompts<'a> {
    request: &'a Request,
    vocabulary: &'a Vocabulary,
    instructions: String,
    earlier: Vec<Exchange<'a>>,
    current: Exchange<'a>,
}

impl<'a> Prompts<'a> {
    pub(super) fn new(request: &'a Request, vocabulary: &'a Vocabulary) -> Result<Self> {
        let instructions = match request.instructions.trim() {
            "" => "You are a helpful assistant.".to_owned(),
            given => shorten(given, INSTRUCTIONS_LIMIT, vocabulary)?.into_owned(),
        };
        let mut earlier = Exchange::split(&request.messages);
        let current = earlier.pop_if(|last| last.answer.is_empty());
        let mut current = current.unwrap_or_default();
        current.attached.extend(request.notes.iter().cloned());
        Ok(Self {
            request,
            vocabulary,
            instructions,
            earlier,
            current,
        })
    }

    /// Asks which tool to use; `None` if it is time to answer.
    pub(super) fn choice(&self) -> Result<Option<Vec<Turn>>> {
        let tools = &self.request.tools;
        if tools.is_empty() || !self.current.may_call() {
            return Ok(None);
        }
        let direct = calls::render([(&*tools::direct_answer(tools), &json!({}))]);
        let mut turns = vec![Turn::system(format!(
            "{}\n\nYou are an expert in composing functions. You are given a question and a set of \
             possible functions. Choose the function that fits the question best.\n\n\
             You have access to the following tools:\n<tools>{}</tools>\n\n\
             The output MUST strictly adhere to the following format, and NO other text MUST be included.\n\
             <tool_call>[\n\
             {{\"name\": \"func_name1\", \"arguments\": {{\"argument1\": \"value1\", \"argument2\": \"value2\"}}}}\n\
             ]</tool_call>",
            self.instructions,
            tools::list(tools),
        ))];
        let mut reading = READING_EXAMPLES.into_iter();
        let reader = tools::file_reader(tools);
        for question in DIRECT_EXAMPLES {
            turns.extend([Turn::user(question), Turn::assistant(&direct)]);
            if let Some(((tool, argument), (question, path))) = reader.zip(reading.next()) {
                let call = calls::render([(tool, &json!({argument: path}))]);
                turns.extend([Turn::user(question), Turn::assistant(call)]);
            }
        }
        let short = |text: &str| shorten(text, CHOICE_LIMIT, self.vocabulary).map(String::from);
        let render = |step: &exchange::Step| {
            calls::render(step.iter().map(|(call, _)| (&*call.name, &call.args)))
        };
        for exchange in &self.earlier {
            turns.push(Turn::user(short(&exchange.question)?));
            match exchange.steps.last() {
                Some(step) => turns.push(Turn::assistant(short(&render(step))?)),
                None if exchange.answer.is_empty() => {}
                None => turns.push(Turn::assistant(&direct)),
            }
        }
        let attached = short(&self.current.attached.join("\n\n"))?;
        let question = short(&self.current.question)?;
        turns.push(Turn::user(paragraphs([attached, question.clone()])));
        // The failed call is described rather than shown, or the model would copy it.
        for (call, result) in self.current.steps.iter().flatten() {
            let why = short(&result.content.text())?;
            turns.push(Turn::user(format!(
                "A call of {} failed: {why}\nTry again: {question}",
                call.name
            )));
        }
        Ok(Some(turns))
    }

    /// Asks for the answer in words.
    pub(super) fn answer(&self) -> Result<Vec<Turn>> {
        let mut turns = vec![Turn::system(&self.instructions)];
        for exchange in &self.earlier {
            turns.push(Turn::user(self.question_with_results(exchange)?));
            if !exchange.answer.is_empty() {
                turns.push(Turn::assistant(&exchange.answer));
            }
        }
        let schema = self.request.options.output_schema.as_ref();
        let format = schema
            .map(|schema| format!("Reply with nothing but JSON that fits this schema: {schema}"));
        let question = self.question_with_results(&self.current)?;
        turns.push(Turn::user(paragraphs([
            question,
            format.unwrap_or_default(),
        ])));
        Ok(turns)
    }

    /// The question comes last, where a small model heeds it most.
    fn question_with_results(&self, exchange: &Exchange) -> Result<String> {
        let results: Vec<_> = exchange.steps.iter().flatten().collect();
        let share = (RESULTS_LIMIT / results.len().max(1)).max(SMALLEST_RESULT_LIMIT);
        let attached = exchange.attached.join("\n\n");
        let mut parts = vec![shorten(&attached, ATTACHED_LIMIT, self.vocabulary)?.into_owned()];
        for (call, result) in &results {
            let outcome = if result.is_error {
                "was tried for you, and failed"
            } else {
                "was run for you, and returned"
            };
            let text = exchange::text(result.content.parts());
            let text = shorten(text.trim_end(), share, self.vocabulary)?;
            parts.push(format!(
                "{} {outcome}:\n```\n{text}\n```",
                tools::signature(call)
            ));
        }
        let lead = match results.len() {
            0 => "",
            1 => "Using this result, reply briefly to my request: ",
            _ => "Using these results, reply briefly to my request: ",
        };
        let question = &exchange.question;
        let failed = !results.is_empty() && results.iter().all(|(_, result)| result.is_error);
        parts.push(if failed {
            // Asked the question itself, the model says only that it cannot help.
            format!("My request was: {question}\nExplain in one sentence what the error was.")
        } else {
            format!("{lead}{question}")
        });
        Ok(paragraphs(parts))
    }
}

fn paragraphs(texts: impl IntoIterator<Item = String>) -> String {
    let texts: Vec<_> = texts.into_iter().filter(|text| !text.is_empty()).collect();
    texts.join("\n\n")
}
