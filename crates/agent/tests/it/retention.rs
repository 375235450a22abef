//! Which store `keep_sessions` is for.

use crate::support::*;

#[test]
fn a_time_to_keep_sessions_never_reaches_another_layer_s_store() {
    let hours = |organisation: &str, project: &str| {
        let machine = Machine::new();
        machine.write("org/config.toml", organisation);
        machine.write("home/config.toml", "keep_sessions = '1h'");
        machine.write("work/.tenon/config.toml", project);
        let config = machine
            .setup()
            .trust(true)
            .read()
            .map_err(|error| error.to_string())?;
        Ok::<_, String>(config.keep_sessions().map(|age| age.as_secs() / 3600))
    };
    let shared = "store = 'team.db'";
    let shared_and_pruned = "store = 'team.db'\nkeep_sessions = '2h'";
    assert_eq!(hours("", ""), Ok(Some(1)));
    assert_eq!(hours("", shared), Ok(None));
    assert_eq!(hours(shared, shared_and_pruned), Ok(None));
    assert_eq!(hours("", shared_and_pruned), Ok(Some(2)));
    assert_eq!(hours(shared_and_pruned, ""), Ok(Some(2)));
    for (project, why) in [
        ("keep_sessions = '2h'", "other projects' sessions"),
        ("keep_sessions = '0s'", "leave the key out"),
        ("keep_sessions = '6m'", "minutes or months"),
    ] {
        let error = hours("", project).unwrap_err();
        assert!(
            error.contains("config.toml:1") && error.contains(why),
            "{error}"
        );
    }
}
