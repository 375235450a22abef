// Pictures of every page, in each theme, language and size, into test-results/screenshots.
// Arguments name the only pages to take.

import { DESKTOP, launch, logIn, newPage, PHONE } from "./support/browser.mjs";
import { call, thinking } from "./support/model.mjs";
import { BOARD, startTenon } from "./support/tenon.mjs";

const SOURCE = `def fetch(url, tries=3):
    for attempt in range(tries):
        try:
            return get(url)
        except Timeout:
            sleep(1)
    raise GaveUp(url)
`;

const CALENDAR = `
page("week", #{ title: "Calendar", icon: "clock", module: "week.js" });
page_file("week.js", "export default ({ days }) => days.length;");
on("context", |step| if text_of(step.input).contains("incident") { throw "the calendar is not reachable"; });
`;

const SHOP = `
tool("order", "Orders a drink.", #{ type: "object" }, || {
    notify("The kitchen closes at six.");
    set_status("2 orders open");
    ask_text("Which drink? 想喝点什么？")
});
`;

async function fill(tenon) {
  const { model, say } = tenon;
  model.reply(
    "可以分三步：\n\n1. **先备份：**导出现有数据\n2. 运行 `migrate up`\n3. 核对行数\n\n| 表 | 行数 |\n|---|--:|\n| 用户 | 1,204 |\n| 订单 | 58,310 |",
  );
  await say("migration", "数据库迁移应该怎么做？");
  model.reply({ status: 400, message: "the prompt is not allowed" });
  await say("failed", "Summarise the incident");

  const edit = call("edit_file", { path: "client.py", old_text: "sleep(1)", new_text: "sleep(2**attempt)" });
  for (const session of ["retries", "waiting"]) {
    tenon.write("work/client.py", SOURCE);
    model.reply(thinking("The delay is fixed. Read the file first."), call("read_file", { path: "client.py" }));
    model.reply("It waits one second after every time-out. I will double the wait each time.", edit);
    const { approvals } = await say(
      session,
      session === "retries" ? "Make the retries back off" : "Slow down the retries in client.py",
    );
    if (session === "waiting") break;
    model.reply("`fetch` now waits **1, 2 and 4 seconds**. To try it:\n\n```sh\npytest tests/test_client.py\n```");
    await tenon.api("POST", `/api/approvals/${approvals[0].id}`, { approve: true });
  }
  const steps = [
    { phase: "Check the tree", status: "done" },
    { phase: "Push", status: "in_progress" },
    { phase: "Report", status: "pending" },
  ];
  model.reply(call("update_plan", { steps }), call("bash", { command: "ls" }), call("read_file", { path: "absent" }));
  model.reply(call("bash", { command: "git push origin main" }));
  await say("push", "Push the branch");

  model.reply(call("bash", { command: "git push --force origin main" }));
  await say("force", "Overwrite the branch");
  model.reply(call("order", {}));
  await say("question", "Order a drink");

  for (const title of ["Add a time-out to the client", "Write the release notes", "翻译安装指南"]) {
    await tenon.api("POST", "/api/ext/board/tasks", { title });
  }
  await tenon.api("POST", "/api/ext/board/tasks/1/toggle");
}

const ALL = {
  new: "/chat",
  chat: "/chat/retries",
  "chat-approval": "/chat/waiting",
  "chat-plan": "/chat/push",
  "chat-table": "/chat/migration",
  "chat-failed": "/chat/failed",
  "chat-danger": "/chat/force",
  "chat-question": "/chat/question",
  sessions: "/sessions",
  search: "/sessions?q=migrate",
  timeline: "/sessions/retries",
  approvals: "/approvals",
  usage: "/usage",
  models: "/models",
  extensions: "/extensions",
  chains: "/extensions?view=chains",
  failures: "/extensions?view=failures",
  extension: "/extensions/board",
  logs: "/logs",
  module: "/ext/board/tasks",
  iframe: "/ext/board/progress",
  broken: "/ext/calendar/week",
};

const wanted = process.argv.slice(2);
const pages = Object.entries(ALL).filter(([name]) => wanted.length === 0 || wanted.includes(name));

const browser = await launch();
const tenon = await startTenon({
  config: '[ext.permissions]\nask = ["edit_file", "bash(git push *)"]',
  extensions: BOARD,
  files: { "home/extensions/calendar.rhai": CALENDAR, "home/extensions/shop.rhai": SHOP },
});
try {
  await fill(tenon);
  for (const [size, screen] of Object.entries({ desktop: DESKTOP, phone: PHONE })) {
    for (const locale of ["en", "zh"]) {
      const page = await newPage(browser, tenon.url, { ...screen, locale });
      await logIn(page, tenon.token);
      for (const [name, path] of pages) {
        await page.goto(path);
        await page.locator("main h1").waitFor();
        await page.waitForFunction(() => !document.querySelector(".loading"));
        for (const colorScheme of ["light", "dark"]) {
          await page.emulateMedia({ colorScheme });
          await page.waitForTimeout(200);
          await page.screenshot({ path: `test-results/screenshots/${size}-${locale}-${colorScheme}-${name}.png` });
        }
      }
      await page.context().close();
    }
  }
} finally {
  await browser.close();
  await tenon.stop();
}
