// Guards' reasons in Chinese. They are stored in English, for every front end and every reader of a
// session, so the catalogue goes by their wording: `{}` is a value and `{*}` another phrase, the
// first phrase that fits is used, and a clause that none fits stays as it is.

import catalogue from "./questions.json";

const LONGEST_CLAUSE = 1000;
/** Stands for a name in backticks, whose own words and semicolons mean nothing here. */
const NAME = /\ue000(\d+)\ue000/g;

const PHRASES = Object.entries(catalogue).map(([english, chinese]) => ({
  pattern: new RegExp(`^${english.replace(/[().]/g, "\\$&").replace(/\{\*?\}/g, "(.+?)")}$`),
  holes: english.match(/\{\*?\}/g) ?? [],
  chinese,
}));

function clause(english: string): string {
  if (english.length > LONGEST_CLAUSE) return english;
  for (const { pattern, holes, chinese } of PHRASES) {
    const found = pattern.exec(english);
    if (!found) continue;
    return chinese.replace(/\{(\d)\}/g, (_, hole: string) => {
      const value = found[Number(hole)] ?? "";
      return holes[Number(hole) - 1] === "{*}" ? clause(value) : value;
    });
  }
  return english;
}

function line(english: string) {
  if (english.startsWith("> ") || english.includes("\ue000")) return english;
  const names: string[] = [];
  const clauses = english.replace(/`[^`]*`/g, (name) => `\ue000${names.push(name) - 1}\ue000`).split("; ");
  const chinese = clauses.map(clause);
  if (chinese.every((words, index) => words === clauses[index])) return english;
  return chinese.join("；").replace(NAME, (_, index: string) => names[Number(index)] ?? "");
}

export const inChinese = (reason: string) => reason.split("\n").map(line).join("\n");

/** What Tenon writes around an MCP server's question. The server's own words stay as they are. */
const FRAMES: [RegExp, string][] = [
  [/^The server (`[^`]*`) says: (.*)\nOpen its page\?$/s, "服务器 $1 说：$2\n要打开它的页面吗？"],
  [/^The server (`[^`]*`) says: (.*)\nAnswer it\?$/s, "服务器 $1 说：$2\n要回答吗？"],
  [/^The server (`[^`]*`) says: /, "服务器 $1 说："],
  [/^Are you done on the page of the server (`[^`]*`)\?$/, "你在服务器 $1 的页面上操作完了吗？"],
  [/^For the server (`[^`]*`): /, "请为服务器 $1 填写："],
];

export function framedInChinese(question: string) {
  const frame = FRAMES.find(([english]) => english.test(question));
  return frame ? question.replace(...frame) : question;
}
