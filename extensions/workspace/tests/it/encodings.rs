//! An edit changes its passage and no other byte, or changes nothing and says why.

use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1252};
use fastrand::Rng;
use serde_json::json;

use crate::support::*;

const CHINESE: &str = "这个项目的配置文件放在根目录下面，请不要随便修改它。";
const JAPANESE: &str = "設定ファイルはソースの表の中にあります。";
const FRENCH: &str = "Le café est très apprécié à l’hôtel, n’est-ce pas ?";
const ANY_SCRIPT: &str = "Ünïcödé 你好 😀 \u{feff}\u{fffd}";
/// It is in each file once, and is ASCII, so it is found even if the encoding is mistaken.
const OLD: &str = "<old passage>";

struct Form {
    mark: &'static [u8],
    sentence: &'static str,
    encode: fn(&str) -> Vec<u8>,
}

const FORMS: [Form; 7] = [
    Form {
        mark: b"",
        sentence: ANY_SCRIPT,
        encode: |text| text.into(),
    },
    Form {
        mark: b"\xEF\xBB\xBF",
        sentence: ANY_SCRIPT,
        encode: |text| text.into(),
    },
    Form {
        mark: b"\xFF\xFE",
        sentence: ANY_SCRIPT,
        encode: |text| utf16(text, u16::to_le_bytes).split_off(2),
    },
    Form {
        mark: b"\xFE\xFF",
        sentence: ANY_SCRIPT,
        encode: |text| utf16(text, u16::to_be_bytes).split_off(2),
    },
    Form {
        mark: b"",
        sentence: CHINESE,
        encode: |text| GBK.encode(text).0.into_owned(),
    },
    Form {
        mark: b"",
        sentence: JAPANESE,
        encode: |text| SHIFT_JIS.encode(text).0.into_owned(),
    },
    Form {
        mark: b"",
        sentence: FRENCH,
        encode: |text| WINDOWS_1252.encode(text).0.into_owned(),
    },
];

impl Form {
    /// Lines with mixed ends. Now and then they outrun the sample that the encoding is told from.
    fn lines(&self, random: &mut Rng) -> Vec<u8> {
        let pieces = [self.sentence, "plain", "\\", "\n", "\r\n", "\r"];
        let mut text = format!("{}\n", self.sentence);
        text.extend((0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]));
        let copies = if random.u8(..16) == 0 {
            70_000 / text.chars().count()
        } else {
            1
        };
        (self.encode)(&format!("{} ", text.repeat(copies)))
    }
}

fn edit(old: &str, new: &str) -> serde_json::Value {
    json!({ "path": "f", "old_text": old, "new_text": new })
}

#[tokio::test]
async fn an_edit_of_a_sound_file_changes_only_its_passage() {
    let project = Project::new();
    let mut random = Rng::with_seed(13);
    for form in FORMS.iter().cycle().take(20 * FORMS.len()) {
        let head = form.lines(&mut random);
        let tail = form.lines(&mut random);
        let file = |passage: &str| [form.mark, &head, &(form.encode)(passage), &tail].concat();
        let old = format!("{OLD}{}", form.sentence);
        let new = ["", "new", form.sentence][random.usize(..3)];
        project.put("f", file(&old));
        project.ok("edit_file", edit(&old, new)).await;
        assert!(project.bytes("f") == file(new), "{}", form.sentence);
    }
}

#[tokio::test]
async fn an_edit_of_a_damaged_file_keeps_every_other_byte_or_is_refused_with_the_cause() {
    let project = Project::new();
    let mut random = Rng::with_seed(14);
    let mut edited = 0;
    let mut refused = 0;
    for form in FORMS.iter().cycle().take(40 * FORMS.len()) {
        let mut sides = [form.lines(&mut random), form.lines(&mut random)];
        for _ in 0..random.usize(1..4) {
            let side = &mut sides[random.usize(..2)];
            let at = random.usize(..side.len());
            match random.u8(..3) {
                0 => side.insert(at, random.u8(0x80..)),
                1 => side[at] = random.u8(0x80..),
                _ => _ = side.remove(at),
            }
        }
        let [head, tail] = sides;
        let head = [form.mark, &head].concat();
        let before = [&head[..], &(form.encode)(OLD), &tail].concat();
        let new = ["new", "é", form.sentence][random.usize(..3)];
        project.put("f", &before);
        let result = project.call("edit_file", edit(OLD, new)).await;
        let after = project.bytes("f");
        if result.is_error {
            refused += 1;
            let why = result.content.text();
            let causes = ["UTF-8", "UTF-16", "not found"];
            assert!(causes.iter().any(|cause| why.contains(cause)), "{why}");
            assert!(after == before, "{why}");
        } else {
            edited += 1;
            let passage = after
                .strip_prefix(&head[..])
                .and_then(|rest| rest.strip_suffix(&tail[..]));
            let passage = passage.unwrap();
            assert!(!new.is_ascii() || passage == (form.encode)(new));
        }
    }
    assert!(edited > 80 && refused > 20, "{edited} and {refused}");
}
