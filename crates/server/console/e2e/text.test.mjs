import { call, gate, OPENING, thinking } from "./support/model.mjs";
import { answered, assert, link, say, scene, sees, transcript } from "./support/scene.mjs";
import { TROUBLE } from "./support/tenon.mjs";

const ADDRESSES = {
  "见https://a.test/docs了解更多": "https://a.test/docs",
  "打开 https://a.test/即可": "https://a.test/",
  "见 https://a.test/docs/了解更多。": "https://a.test/docs/",
  "“https://a.test/?q=1”里": "https://a.test/?q=1",
  "访问 www.a.test查看": "http://www.a.test",
  "https://a.test/x.然后": "https://a.test/x",
  "https://a.test/yを見て": "https://a.test/y",
  "https://a.test/wiki/北京 这一页": "https://a.test/wiki/北京",
  "https://a.test/s?q=北京&page=2，然后": "https://a.test/s?q=北京&page=2",
  "https://a.test/?t=YQ==查看": "https://a.test/?t=YQ==",
  "https://a.test/café.": "https://a.test/café",
};

scene("ranges, bare links and line breaks read as they were meant", {}, async ({ page, model }) => {
  const ranges = "100~200元，需要3~5天，a~b~c";
  const table = "| a |\n|-|\n| one<br>two<BR/>three |";
  model.reply([ranges, "~~gone~~", table, "`<br>`", ...Object.keys(ADDRESSES)].join("\n\n"));
  await say(page, "Go.");
  await answered(page);
  const log = transcript(page);
  for (const text of [ranges, ...Object.keys(ADDRESSES)]) await sees(log, text);
  assert.deepEqual(await log.locator("del").allInnerTexts(), ["gone"]);
  assert.equal(await log.getByRole("cell").innerText(), "one\ntwo\nthree");
  assert.equal(await log.locator("code").innerText(), "<br>");
  const addresses = await log.locator("a").evaluateAll((links) => links.map((a) => a.getAttribute("href")));
  assert.deepEqual(addresses, Object.values(ADDRESSES));
});

const SHELL = { config: '[ext.permissions]\nallow = ["bash"]' };

scene("a command's colours leave no marks, and other controls are still spelt out", SHELL, async ({ page, tenon, model }) => {
  tenon.write("work/out", "\x1b[1;31mFAILED\x1b[0m\x1b[K \x1b[38;5;2mok\x1b(B\x1b[m \u202eend");
  model.reply(call("bash", { command: "cat out" }));
  model.reply("Done.");
  await say(page, "Go.");
  await answered(page);
  await page.locator(".call summary").click();
  await sees(page.locator(".call"), "FAILED ok \\u{202e}end");
  await link(page, "Timeline").click();
  await sees(page.locator(".run"), "FAILED ok \\u{202e}end");
});

scene("an answer that thinking or a rejected message splits shows once", { extensions: TROUBLE }, async ({ page, model }) => {
  const pause = gate();
  model.reply(OPENING, thinking("Hm. ".repeat(100)), OPENING.replace("first", "second"), pause, "The end.");
  await say(page, "Tell me.");
  await sees(transcript(page), "The second half.");
  await say(page, "spam");
  await sees(transcript(page), "no spam here");
  pause.open();
  for (const again of [false, true]) {
    if (again) await page.reload();
    await answered(page);
    const parts = (await transcript(page).innerText()).match(/The \w+ half|The end/g);
    assert.deepEqual(parts, ["The first half", "The second half", "The end"]);
  }
});

scene("an overwrite shows its removed lines after a reload", { files: { "work/a.txt": "old\nsame\n" } }, async ({ page, model }) => {
  model.reply(call("read_file", { path: "a.txt" }));
  model.reply(call("write_file", { path: "a.txt", content: "new\nsame\n" }));
  model.reply("Done.");
  await say(page, "Go.");
  await answered(page);
  await page.reload();
  await answered(page);
  const changed = await transcript(page).locator(".removed, .added").allInnerTexts();
  assert.deepEqual(changed.map((line) => line.trim()), ["-old", "+new"]);
});
