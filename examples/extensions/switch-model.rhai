// Moves a failed model call to another preset, chosen by the kind of failure. Unlike a preset's
// `fallback` list, it can send a request that is too long to a model with a larger window.
//
//   [ext.switch-model.presets]               # the kinds are those of ModelErrorKind in docs/hooks.md
//   overflow = "large"
//   quota = "local"

const PRESETS = config(#{ presets: #{} }).presets;

on("model_failed", |failure| {
    let next = PRESETS[failure.error.kind];
    if next != () && next != failure.model { #{ model: next } }
});
