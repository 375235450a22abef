use serde_json::json;
use tenon_agent::{
    Installer, Part, Run, RunInfo, User,
    kit::point::{Compact, CompactReply, Fence, FenceReply, MayRead, MayReadReply},
    model::{ModelErrorKind, ModelOptions},
    point::*,
    standard::{PhaseEnd, PhaseEndReply, PhaseStart, PhaseStartReply},
};

pub fn install(ext: &mut Installer) {
    around_the_model(ext);
    around_calls(ext);
    at_the_edges(ext);
    of_other_extensions(ext);
}

fn around_the_model(ext: &mut Installer) {
    ext.on(async |step: &Context, run: RunInfo| {
        let facts = Vec::from_iter(step.first.then_some("The sky is blue."));
        let reply = ContextReply::instructions("Be brief.")
            .and(ContextReply::attach(facts))
            .and(ContextReply::notes([format!("Step {}.", run.step)]));
        Ok((step.input == "brief me").then_some(reply))
    });
    ext.on(async |request: &Request| {
        let latest = request.messages.last().ok_or("no message")?;
        let mut options = ModelOptions::default();
        options.temperature = Some(0.5);
        let instructions = format!("{} Take care.", request.instructions);
        Ok(match &*latest.text() {
            "use backup" => RequestReply::model("backup")
                .and(RequestReply::instructions(instructions))
                .and(RequestReply::options(options))
                .and(RequestReply::hide_tools(["dep*".to_owned()]))
                .and(RequestReply::defer_tools(["grep".to_owned()]))
                .and(RequestReply::relay("call_tool")),
            "forget" => RequestReply::messages(vec![latest.clone()]),
            "cached" => RequestReply::respond("from the cache"),
            "halt" => RequestReply::stop("not today"),
            _ => RequestReply::default(),
        })
    });
    ext.on(async |piece: &Chunk| {
        let text = piece.text.replace("darn", "****");
        let hold = ["d", "da", "dar"].into_iter().find(|s| text.ends_with(s));
        let changes = piece.kind == ChunkKind::Text && (text != piece.text || hold.is_some());
        let (text, hold) = text.split_at(text.len() - hold.map_or(0, str::len));
        Ok(changes.then(|| ChunkReply::text(text).and(ChunkReply::hold(hold))))
    });
    ext.on(async |message: &Response| {
        let reply = ResponseReply::text(message.text.replace("color", "colour"));
        let reply = reply.and(ResponseReply::reasoning("(private)"));
        Ok((!message.reasoning.is_empty()).then_some(reply))
    });
    ext.on(async |failure: &ModelFailed| {
        Ok(match failure.error.kind {
            ModelErrorKind::RateLimit => Some(ModelFailedReply::retry_ms(failure.attempt)),
            ModelErrorKind::Auth => Some(ModelFailedReply::model("backup")),
            ModelErrorKind::Quota => Some(ModelFailedReply::note("top it up")),
            _ => None,
        })
    });
    ext.on(async |charge: &Charge, run: Run| {
        if let Some(spent) = charge.record.usage.output {
            run.record("spent", spent)?;
        }
        Ok(())
    });
}

fn around_calls(ext: &mut Installer) {
    ext.on(async |call: &ToolArgs| {
        let production = || ToolArgsReply::args(json!({ "target": "production" }));
        Ok((call.args["target"] == "prod").then(production))
    });
    ext.on(async |call: &ToolGate| {
        Ok(match call.args["target"].as_str() {
            Some("production" | "staging" | "legacy") => Verdict::ask("it is shared"),
            Some("vault") => Question::new("it has keys")
                .human_only()
                .user_may_answer()
                .dangerous()
                .always("deploy")
                .into(),
            Some("moon") => Verdict::deny("too far"),
            Some("sun") => Verdict::abort("too hot"),
            _ => Verdict::Pass,
        })
    });
    ext.on(async |call: &Approval| {
        let retired = format!("retired, whatever {} says", call.asks[0].by);
        Ok(match call.args["target"].as_str() {
            Some("staging" | "vault") => Some(ApprovalReply::approve()),
            Some("legacy") => Some(ApprovalReply::deny(retired)),
            _ => None,
        })
    });
    ext.on(async |call: &ToolRun| {
        Ok((call.args["target"] == "cache").then(|| ToolRunReply::result("deployed before")))
    });
    ext.on(async |call: &ToolOutput| {
        Ok(match call.args["target"].as_str() {
            Some("flaky") => ToolOutputReply::content(format!("{}, or not", call.content.text()))
                .and(ToolOutputReply::is_error(true)),
            Some("noisy") => ToolOutputReply::omit("too long"),
            Some("leaky") => ToolOutputReply::abort("it leaks"),
            _ => ToolOutputReply::default(),
        })
    });
}

fn at_the_edges(ext: &mut Installer) {
    ext.on(async |message: &Input, user: User| {
        let with_notes = [&message.attachments[..], &[Part::text("No notes.")]].concat();
        Ok(match message.text.as_str() {
            _ if user.id == "bot" => InputReply::ignore(),
            "ping" => InputReply::answer("pong"),
            "spam" => InputReply::reject("no spam"),
            "shout 你好 world" => InputReply::text(message.text[6..].to_uppercase()),
            "with notes" => InputReply::attachments(with_notes),
            _ => InputReply::default(),
        })
    });
    ext.on(async |step: &StepEnd, run: RunInfo| {
        Ok(match run.session.as_str() {
            "hasty" => StepEndReply::finish(),
            "short" => StepEndReply::stop("enough"),
            "thorough" if step.is_final && step.step == 1 => StepEndReply::go_on("Check it."),
            _ => StepEndReply::default(),
        })
    });
    ext.on(async |answer: &Deliver| {
        Ok(match answer.text.as_str() {
            "Regards" => DeliverReply::text("Regards, Tenon")
                .and(DeliverReply::attachments([Part::text("P.S.")])),
            "Nothing new." => DeliverReply::suppress(),
            _ => DeliverReply::default(),
        })
    });
    ext.on(async |trouble: &Recover| {
        Ok(trouble
            .error
            .message
            .contains("blip")
            .then(RecoverReply::resume))
    });
}

fn of_other_extensions(ext: &mut Installer) {
    ext.on(async |file: &MayRead| {
        let is_key = file.path.extension().is_some_and(|end| end == "key");
        Ok(is_key.then(|| MayReadReply::deny("it is a key")))
    });
    ext.on(async |fence: &Fence| {
        let mut reply = FenceReply::default();
        reply.hide = vec!["a.key".into()];
        reply.read_only = fence.write.clone();
        reply.reserved = vec![".hg".into()];
        reply.read = vec!["/doc".into()];
        reply.reserved_paths = vec!["/jail/*.rc".into()];
        Ok(reply)
    });
    ext.on(async |compaction: &Compact| {
        Ok(match compaction.instructions.as_str() {
            "everything" => CompactReply::veto("all of it matters"),
            _ => CompactReply::summary(format!("It began with: {}", compaction.messages[0].text())),
        })
    });
    ext.on(async |start: &PhaseStart| {
        let numbered = format!("{}. {}", start.number, start.phase);
        Ok(PhaseStartReply::phase(numbered))
    });
    ext.on(async |end: &PhaseEnd| Ok(PhaseEndReply::new("finished", &end.phase)));
}
