//! All that the bot says on its own, in each language.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Language {
    En,
    Zh,
}

/// Makes a method of each phrase.
macro_rules! phrases {
    ($($name:ident($($arg:ident: $type:ty),*) $en:literal $zh:literal)*) => {
        impl Language {$(
            pub fn $name(self, $($arg: $type),*) -> String {
                match self {
                    Self::En => format!($en, $($arg = $arg),*),
                    Self::Zh => format!($zh, $($arg = $arg),*),
                }
            }
        )*}
    };
}

phrases! {
    poked() "I'm here." "我在。"
    failed() "Something went wrong. Please try again later." "出错了，请稍后再试。"
    stopped() "I was stopped before I could finish." "任务还没完成就被中止了。"
    cut() "(The answer was cut short.)" "（回答被截断了。）"
    busy() "I am busy. Please try again in a moment." "我正忙，请稍后再试。"
    rejected(why: &str) "Your message was refused: {why}" "你的消息被拒绝了：{why}"
    queued()
        "I will answer once an admin has decided on an earlier request."
        "等管理员处理完之前的请求，我就来回答。"
    user_quota(wait: String)
        "You have used up your quota. It renews in {wait}."
        "你的额度已用完，{wait}后恢复。"
    group_quota(wait: String)
        "This group has used up its quota. It renews in {wait}."
        "本群的额度已用完，{wait}后恢复。"
    minutes(count: u64) "{count} min" "{count} 分钟"
    hours(count: u64) "{count} h" "{count} 小时"

    session_usage() "Usage: /session new | compact | list" "用法：/session new | compact | list"
    moderators_only() "In a group, only its admins can do that." "在群里只有管理员可以这样做。"
    renewed() "The next message starts a new session." "下一条消息将开始新的会话。"
    no_sessions() "There are no sessions yet." "还没有会话。"
    current(number: u64, title: &str) "#{number} (current) {title}" "#{number}（当前）{title}"
    archived(number: u64, title: &str) "#{number} (archived) {title}" "#{number}（已归档）{title}"
    compacted() "The session was compacted." "会话已压缩。"
    not_compacted() "Nothing was compacted." "没有压缩任何内容。"

    needs_approval(tool: &str, code: &str)
        "{tool} waits for an admin's approval (code {code})."
        "{tool} 正在等待管理员批准（编号 {code}）。"
    wants(user: &str, tool: &str, session: &str)
        "{user} wants to run {tool} in {session}"
        "{user} 请求在 {session} 中调用 {tool}"
    more_in_console() "… (cut: the console shows it whole)" "……（已截断，完整内容见控制台）"
    how_to_decide(code: &str)
        "/approve {code} or /deny {code} [reason]"
        "批准：/approve {code}　拒绝：/deny {code} [理由]"
    decide_usage()
        "Usage: /approve CODE or /deny CODE [reason]. /approvals lists the codes."
        "用法：/approve 编号，或 /deny 编号 [理由]。/approvals 可列出编号。"
    admins_only() "Only the bot's admins can do that." "只有机器人管理员可以这样做。"
    no_approvals() "Nothing waits for approval." "没有等待批准的请求。"
    more_approvals(count: usize) "And {count} more." "另有 {count} 项。"
    no_such_approval() "Nothing waits under that code." "没有这个编号的待批准请求。"
    approved(tool: &str) "Approved {tool}." "已批准 {tool}。"
    denied(tool: &str) "Denied {tool}." "已拒绝 {tool}。"

    asks(extension: &str) "The extension {extension} asks:" "扩展 {extension} 询问："
    tells(extension: &str) "The extension {extension} says:" "扩展 {extension} 提示："
    how_to_confirm(code: &str)
        "Reply yes or no, or send /answer {code} yes"
        "请回复“是”或“否”，或发送 /answer {code} 是"
    how_to_choose(code: &str)
        "Reply with a number, or send /answer {code} NUMBER. To decline: /deny {code}"
        "请回复序号，或发送 /answer {code} 序号。不想回答：/deny {code}"
    how_to_type(code: &str)
        "Reply with your answer, or send /answer {code} TEXT. To decline: /deny {code}"
        "请直接回复，或发送 /answer {code} 内容。不想回答：/deny {code}"
    private_only() "That command works only in a private chat." "这个命令只能在私聊中使用。"
}

impl Language {
    /// Rounded up, so that whoever waits that long has waited enough.
    pub fn duration(self, time: Duration) -> String {
        match time.as_secs().div_ceil(60).max(1) {
            minutes @ ..120 => self.minutes(minutes),
            minutes => self.hours(minutes.div_ceil(60)),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::En => "English",
            Self::Zh => "Chinese",
        }
    }
}
