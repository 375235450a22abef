//! The protocol's own suite and servers, which scripts/services/mcp.sh installs.

use std::process::Command;

fn installed(package: &str) -> (String, String) {
    let variable = |name| std::env::var(name).expect("run this through scripts/test-services");
    let modules = variable("TENON_TEST_MCP_MODULES");
    (variable("TENON_TEST_NODE"), format!("{modules}/{package}"))
}

/// How many scenarios there are, and those that fail.
fn conformance(package: &str, revision: &str) -> (usize, Vec<String>) {
    let (node, package) = installed(package);
    let driver = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../extensions/mcp/tests/conformance.py"
    );
    // The suite listens on every interface, so it gets a network of its own.
    let mut command = Command::new("unshare");
    command.args([
        "-rn",
        "python3",
        driver,
        "suite",
        env!("CARGO_BIN_EXE_tenon"),
    ]);
    command.args([&node, &package, revision]).env_clear();
    let output = command
        .env("PATH", std::env::var_os("PATH").unwrap())
        .output()
        .unwrap();
    eprintln!("{}", String::from_utf8_lossy(&output.stderr));
    let results: serde_json::Map<_, _> = serde_json::from_slice(&output.stdout).unwrap();
    let failed = results.iter().filter(|(_, passed)| **passed != true);
    (
        results.len(),
        failed.map(|(name, _)| name.clone()).collect(),
    )
}

#[test]
#[ignore = "needs the MCP conformance suite"]
fn every_conformance_scenario_of_2025_11_25_passes() {
    assert_eq!(conformance("conformance", "2025-11-25"), (18, vec![]));
}

#[test]
#[ignore = "needs the MCP conformance suite"]
fn the_conformance_scenarios_of_2026_07_28_pass_as_documented() {
    let known = ["http-custom-headers", "json-schema-2020-12-preservation"];
    let known = known.map(String::from).to_vec();
    assert_eq!(conformance("conformance-next", "2026-07-28"), (33, known));
}
