use crate::support::*;

async fn assert_all(cases: &[(&str, &str)]) {
    for (code, expected) in cases {
        assert_eq!(eval(code).await.as_deref(), Ok(*expected), "{code}");
    }
}

#[tokio::test]
async fn regex_helpers_find_split_and_replace() {
    assert_all(&[
        (r#"regex_match("rm -rf", `^rm\s`)"#, "true"),
        (r#""a12b3".regex_find(`\d+`)"#, "12"),
        (r#"regex_find("ab", `\d`) == ()"#, "true"),
        (r#"regex_find_all("甲1乙22", `\p{Han}`)"#, r#"["甲","乙"]"#),
        (
            r#"regex_captures("k=", `(\w)=(\w)?`)"#,
            r#"["k=","k",null]"#,
        ),
        (r#"regex_split("a, b,c", `,\s*`)"#, r#"["a","b","c"]"#),
        (
            r#"regex_replace("a=1 b=2.", `(\w)=(\d)`, "${2}:$1")"#,
            "1:a 2:b.",
        ),
        (r#"regex_match("axb", regex_escape("a.b"))"#, "false"),
    ])
    .await;
}

#[tokio::test]
async fn json_and_time_helpers_follow_their_standards() {
    assert_all(&[
        (
            r#"parse_json(`[1, 2.5, null, "\u4f60\/", {"a": true}]`)"#,
            r#"[1,2.5,null,"你/",{"a":true}]"#,
        ),
        (
            r#"#{ a: "\x01'", b: (), c: 'c' }.to_json()"#,
            r#"{"a":"\u0001'","b":null,"c":"c"}"#,
        ),
        ("to_json_pretty([1])", "[\n  1\n]"),
        (
            r#"text_of([#{ type: "text", text: "a" }]) + text_of("b")"#,
            "ab",
        ),
        ("format_time(86400000)", "1970-01-02T00:00:00Z"),
        ("now() > 1700000000000", "true"),
    ])
    .await;
}

#[tokio::test]
async fn replace_and_trim_give_a_value_and_change_only_as_statements() {
    assert_all(&[
        (r#"let s = " aa "; s.trim(); s.replace('a', "b"); s"#, "bb"),
        (r#"let m = #{ s: "aa" }; m.s.replace("a", 'b'); m.s"#, "bb"),
        (
            r#"let s = " a "; let t = s.trim().replace("a", "b"); s + t"#,
            " a b",
        ),
        (
            r#"let l = [["a"]]; l[0][0].replace("a", "b"); l[0][0]"#,
            "b",
        ),
        (r#"let s = " a"; let m = #{ a: 1 }; m[s.trim()]; s"#, " a"),
        (r#"const S = "a"; S.replace('a', 'b') + S"#, "ba"),
    ])
    .await;
}

#[tokio::test]
async fn words_that_rhai_reserves_are_names() {
    assert_all(&[
        (
            "let new = #{ default: 1, match: 2, call: 3 }; new.default + new.match + new.call",
            "6",
        ),
        (
            "let call = 2; let f = |x| x * call; f.call(4) + call(f, 1)",
            "10",
        ),
    ])
    .await;
}

#[tokio::test]
async fn a_helpers_error_names_its_place_and_can_be_caught() {
    let cases = [
        (r#"regex_match("a", "(")"#, "unclosed group"),
        (r#"parse_json("1 + 1")"#, "not JSON"),
        ("to_json(0.0 / 0.0)", "JSON has no number"),
        ("to_json(|| 1)", "has no JSON form"),
        ("format_time(-1)", "milliseconds since 1970"),
        (r#"log("wran", 1)"#, "did you mean `warn`?"),
        (r#"state_get("usr", "k")"#, "did you mean `user`?"),
        (r#"state_update("k", |old| ())"#, "must give the new value"),
        (r#"generate(#{ promt: "a" })"#, "did you mean `prompt`?"),
        (r#"emit("nothing")"#, "no extension defines"),
        (r#"dispatch("inptu", #{})"#, "did you mean `input`?"),
        (r#"on("input", || ())"#, "only while the script loads"),
    ];
    for (code, expected) in cases {
        let error = eval(code).await.unwrap_err();
        assert_has(&error, "dir/demo.rhai:2:1: ");
        assert_has(&error, expected);
        let caught = eval(&format!("try {{ {code}; }} catch (why) {{ return why; }}")).await;
        assert_has(&caught.unwrap(), expected);
    }
}

#[tokio::test]
async fn each_line_is_logged_once_with_the_extensions_name() {
    let log = Log::default();
    let _logging = tracing::subscriber::set_default(log.clone());
    let agent = agent(
        r#"
        print("loading");
        command("quick", "", || { log(#{ a: 1 }); debug(2); });
        command("waits", "", || { print("before"); state_keys(); log("warn", "after"); });
        "#,
    );
    say(&agent, "s", "quick").await;
    say(&agent, "s", "waits").await;
    let expected = [
        "INFO message=loading",
        r#"INFO message={"a":1}"#,
        "DEBUG message=2",
        "INFO message=before",
        "WARN message=after",
    ];
    assert_eq!(
        Vec::from_iter(log.0.lock().iter().map(|(line, _)| line.clone())),
        expected.map(|line| format!("{line} extension=\"demo\""))
    );
}

#[tokio::test]
async fn the_bytes_of_a_blob_are_numbers() {
    let code = r#"
        let all = [];
        for byte in "a".to_blob() {
            all += [byte.to_int() + 1, byte.to_float(), byte.to_hex(), byte + byte, byte > byte];
        }
        all
    "#;
    assert_eq!(eval(code).await.unwrap(), r#"[98,97.0,"61",194,false]"#);
}
