//! Hostile documents and the helper process. This test binary has no `main` of ours, like any
//! program that embeds the crate.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, clippy::panic, missing_docs)]

mod archive;
mod cjk;
mod office;
mod text;

use std::{env, fs, path::Path, process::Command, time::Duration};

use tenon_documents::{html, isolated, pdf};

const LONG: Duration = Duration::from_secs(300);
const ALONE: &str = "TEST_IS_ALONE";

/// A PDF in which the search for the page's size never reaches the top.
fn page_that_is_its_own_parent() -> Vec<u8> {
    pdf_of(&[
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 3 0 R>>",
    ])
}

fn pdf_of(objects: &[&str]) -> Vec<u8> {
    let size = objects.len() + 1;
    let mut file = "%PDF-1.4\n".to_owned();
    let mut table = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let start = file.len();
    format!("{file}{table}trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{start}\n%%EOF").into()
}

async fn read_html(html: &'static str) -> Result<String, String> {
    isolated(LONG, move || Ok(html::to_markdown(html, None).content)).await
}

/// The parser takes quadratic time in one element's attributes: hours, for these.
async fn read_endless_page(limit: Duration) -> Result<(), String> {
    let attributes: String = (0..1_000_000).map(|n| format!(" a{n}")).collect();
    let read = move || Ok(_ = html::to_markdown(&format!("<p{attributes}>"), None));
    isolated(limit, read).await
}

/// The ids of this process's children, those that await reaping included.
fn children() -> Vec<String> {
    let parent = format!("\nPPid:\t{}\n", std::process::id());
    let is_child = |id: &String| {
        fs::read_to_string(format!("/proc/{id}/status")).is_ok_and(|text| text.contains(&parent))
    };
    let entries = fs::read_dir("/proc").unwrap().flatten();
    let ids = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
    ids.filter(is_child).collect()
}

async fn wait_until(what: &str, is_true: impl Fn() -> bool) {
    let polling = async {
        while !is_true() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    let ended = tokio::time::timeout(LONG, polling).await;
    assert!(ended.is_ok(), "waited in vain until {what}");
}

/// Runs the current test again in a process that has no other test's helpers, started by `command`.
fn run_alone(command: &mut Command) {
    let test = std::thread::current().name().unwrap().to_owned();
    let output = command.args(["--exact", &test]).env(ALONE, "1").output();
    let output = output.unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains(" 1 passed"), "{output:?}");
}

fn is_alone() -> bool {
    env::var_os(ALONE).is_some()
}

fn this_program() -> Command {
    Command::new(env::current_exe().unwrap())
}

#[tokio::test]
async fn a_loop_a_huge_allocation_and_a_panic_each_end_in_an_error() {
    let endless = read_endless_page(Duration::from_millis(200)).await;
    assert!(endless.unwrap_err().contains("took longer"));

    let huge = isolated(LONG, || pdf::to_text(&vec![0; 2 << 30])).await;
    assert!(huge.unwrap_err().contains("too much memory"));

    let in_parser = isolated(LONG, || Ok(html::select("", "][", &[]))).await;
    assert!(in_parser.unwrap_err().contains("damaged"));
    let in_caller = isolated::<()>(LONG, || std::panic::resume_unwind(Box::new(()))).await;
    assert!(in_caller.unwrap_err().contains("damaged"));
    assert_eq!(read_html("a<br>你").await.unwrap(), "a\n你");
}

#[tokio::test]
async fn a_stack_overflow_ends_only_the_helper() {
    let own_parent = page_that_is_its_own_parent();
    let limit = Duration::from_secs(20);
    let overflowed = isolated(limit, move || pdf::to_text(&own_parent)).await;
    assert!(overflowed.unwrap_err().starts_with("reading it"));
    assert_eq!(read_html("<b>a</b>").await.unwrap(), "**a**");
}

#[tokio::test]
async fn one_helper_reads_many_documents_within_its_limits_and_then_goes() {
    if !is_alone() {
        return run_alone(this_program().env("SOME_API_KEY", "hunter2"));
    }
    read_html("a").await.unwrap();
    let first = children();
    assert_eq!(first.len(), 1);
    let about = |name: &str| fs::read_to_string(format!("/proc/{}/{name}", first[0]));
    // Only root may read the environment of a process that cannot be traced.
    match about("environ") {
        Ok(variables) => assert!(!variables.contains("hunter2"), "{variables}"),
        Err(error) => assert_eq!(error.kind(), std::io::ErrorKind::PermissionDenied),
    }
    let limits = about("limits").unwrap();
    let data = limits
        .lines()
        .find(|line| line.starts_with("Max data size"));
    let bytes: u64 = data
        .unwrap()
        .split_whitespace()
        .nth(3)
        .unwrap()
        .parse()
        .unwrap();
    assert!((1 << 30..5 << 28).contains(&bytes), "{limits}");
    wait_until("the idle helper is gone", || children().is_empty()).await;

    let read_many = || {
        let helpers = (0..5).flat_map(|_| {
            html::to_markdown("a", None);
            children()
        });
        Ok(helpers.collect::<std::collections::HashSet<_>>())
    };
    assert_eq!(isolated(LONG, read_many).await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_time_out_and_a_cancel_each_end_the_helper() {
    if !is_alone() {
        return run_alone(&mut this_program());
    }
    read_endless_page(Duration::from_secs(2)).await.unwrap_err();
    wait_until("the late helper is gone", || children().is_empty()).await;
    let reading = tokio::spawn(read_endless_page(LONG));
    wait_until("a helper has started", || !children().is_empty()).await;
    reading.abort();
    wait_until("the cancelled helper is gone", || children().is_empty()).await;
}

#[tokio::test]
async fn a_program_whose_file_was_replaced_still_has_its_helper() {
    if !is_alone() {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let program = folder.path().join("my program");
        // By another process, since a child of this one could inherit the file while it is open.
        let mut copy = Command::new("cp");
        copy.arg(env::current_exe().unwrap()).arg(&program);
        assert!(copy.status().unwrap().success());
        return run_alone(&mut Command::new(program));
    }
    let program = env::current_exe().unwrap();
    fs::remove_file(&program).unwrap();
    fs::write(&program, "something else").unwrap();
    let read = || Ok((html::to_markdown("a", None).content, children().len()));
    assert_eq!(isolated(LONG, read).await.unwrap(), ("a".into(), 1));
}

/// Started through the loader, the code is not in `/proc/self/exe`, just as in a shared library.
#[cfg(target_env = "gnu")]
#[tokio::test]
async fn a_program_that_cannot_start_itself_parses_on_a_thread() {
    if !is_alone() {
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        let loader = maps.split_whitespace().map(Path::new).find(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with("ld-")
        });
        return run_alone(Command::new(loader.unwrap()).arg(env::current_exe().unwrap()));
    }
    assert_eq!(read_html("<b>a</b>").await.unwrap(), "**a**");
    assert_eq!(children(), [""; 0]);
    let endless = read_endless_page(Duration::from_millis(200)).await;
    assert!(endless.unwrap_err().contains("took longer"));
}
