use super::*;

const URL: Option<&str> = Some("https://example.com/docs/page");
const MENU: &str = "<div class=menu><a href=/>Home</a> <a href=/b>Pricing</a></div>";
const FOOTER: &str = "<footer><p>Copyright 2020, all rights reserved.</p></footer>";

#[test]
fn documentation_keeps_its_code_tables_and_links() {
    let prose =
        "The client keeps a pool of connections, and opens a new one only when all are busy.";
    let html = format!(
        "<title>Guide</title>{MENU}<main><h1>Pools<a href=#p>¶</a></h1>\
         <p>{prose} See <a href='api(v2)'>the <code>Pool</code> type</a>.</p>\
         <p>Each connection is closed after a minute without use, unless the server ends it first.</p>\
         <p>Requests that find the pool full wait in a queue, and are served in order of arrival.</p>\
         <ol start=3><li>Run:<pre><code class=language-py>if a &lt; b:\n\n    f(\"```\")</code></pre></ol>\
         <table><tr><th>Key<th>Value<tr><td rowspan=2><code>a|b</code><td>1<tr><td>2</table>\
         <ul><li><a href=../x>X</a><ul><li><a href=y>Y</a></ul></ul></main>{FOOTER}"
    );
    let expected = format!(
        "# Pools\n\n{prose} See [the `Pool` type](https://example.com/docs/api%28v2%29).\n\n\
         Each connection is closed after a minute without use, unless the server ends it first.\n\n\
         Requests that find the pool full wait in a queue, and are served in order of arrival.\n\n\
         3. Run:\n\n   ````py\n   if a < b:\n   \n       f(\"```\")\n   ````\n\n\
         | Key | Value |\n| --- | --- |\n| `a\\|b` | 1 |\n|  | 2 |\n\n\
         - [X](https://example.com/x)\n  - [Y](https://example.com/docs/y)"
    );
    assert_eq!(main_content(&html, URL).content, expected);
    assert!(to_markdown(&html, URL).content.contains("[Pricing]"));
}

#[test]
fn a_chinese_article_is_whole_and_without_the_menus() {
    let paragraphs: Vec<_> = ["春", "夏", "秋", "冬", "雨", "旱"]
        .map(|season| format!("每到{season}季，山里的村民都会沿着河边的小路去镇上赶集，把{season}季的收成换成日用品，再赶在天黑之前回家。"))
        .into();
    let html = format!(
        "<title>赶集</title><div class=nav><a href=/>首页</a><a href=/n>新闻中心</a></div>\
         <div class=content><p>{}</p><p>完。</p></div><div class=footer>版权所有</div>",
        paragraphs.join("</p><p>")
    );
    let text = main_content(&html, URL);
    assert_eq!(text.title.as_deref(), Some("赶集"));
    assert_eq!(text.content, paragraphs.join("\n\n") + "\n\n完。");
}

#[test]
fn a_page_that_is_no_article_is_not_lost() {
    let html = "<nav>Menu</nav><h1>Files</h1><a href=a.txt><div>a</div></a><script>x()</script>";
    let expected = "# Files\n\n[a](https://example.com/docs/a.txt)";
    assert_eq!(main_content(html, URL).content, expected);
}

#[test]
fn deep_nesting_gives_the_text() {
    let html = format!(
        "<script>a<b</script>{}deep &amp; down",
        "<div>".repeat(100_000)
    );
    assert_eq!(main_content(&html, URL).content, "deep & down");
}
