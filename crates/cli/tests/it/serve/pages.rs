//! The console's files, and extensions' pages.

use super::rig::*;
use crate::support::*;

#[test]
fn the_console_is_served_from_a_folder_or_says_how_to_get_it() {
    let sandbox = Sandbox::new([]);
    sandbox.write("bundle/assets/app.js", "code");
    sandbox.write("secret.txt", "secret");
    let served = Served::start_with(&sandbox, |command| {
        command
            .env("TENON_TOKEN", ADMIN_TOKEN)
            .args(["--console", "bundle"]);
    });
    let admin = served.admin();
    assert!(admin.get("/").text().contains("Install Node.js"));
    assert!(
        admin
            .with("accept-language", "zh-CN,en")
            .get("/")
            .text()
            .contains("请安装 Node.js")
    );
    sandbox.write("bundle/index.html", "console");
    for path in ["/", "/sessions/a.b", "/../secret.txt"] {
        let page = admin.get(path);
        assert!(
            page.header("content-security-policy")
                .unwrap()
                .contains("script-src 'self';")
        );
        assert_eq!(page.is(200), "console");
    }
    assert_eq!(admin.get("/assets/app.js").is(200), "code");
    admin.get("/assets/old.js").is(404);
}
