import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { call, CUT, gate } from "./support/model.mjs";
import { answered, assert, button, gone, link, menu, say, scene, sees, transcript } from "./support/scene.mjs";
import { BOARD, REPOSITORY } from "./support/tenon.mjs";

scene("a wait for a rate limit shows, also after a reload", {}, async ({ page, model }) => {
  model.reply("Hello.");
  await say(page, "Hi.");
  await answered(page);
  model.reply({ status: 429, message: "slow down", headers: { "Retry-After": "100" } });
  await say(page, "Again.");
  await sees(transcript(page), /Waiting for the model's rate limit · trying again in \d+ s/);
  await page.reload();
  await sees(transcript(page), "Waiting for the model's rate limit");
  await sees(transcript(page), "model main: rate limited");
  await button(page, "Stop").click();
  await gone(page.getByText("rate limit"));
});

scene("an empty reply and a cut answer say so", {}, async ({ page, model }) => {
  model.reply("It begins", CUT);
  await say(page, "One.");
  await sees(transcript(page), "The answer was cut off");
  model.reply("");
  await say(page, "Two.");
  await sees(transcript(page), "The model's reply was empty");
  await page.reload();
  await sees(transcript(page), "The model's reply was empty");
  await sees(transcript(page), "It begins");
});

scene("a failed run is tried again, with the model that is picked and no second message", {}, async ({ page, model }) => {
  model.reply({ status: 400, message: "that model is retired" });
  await say(page, "Hello.");
  await button(transcript(page), "Try again").waitFor();
  await page.reload();
  await page.getByRole("combobox", { name: "Model" }).selectOption("quick");
  const pause = gate();
  model.reply(pause, "Back.");
  await button(transcript(page), "Try again").click();
  await gone(button(page, "Try again"));
  pause.open();
  await answered(page);
  assert.deepEqual(await page.locator(".user").allInnerTexts(), ["Hello."]);
  assert.equal(model.requests[1].model, "small-model");
  assert.equal(model.requests[1].messages.filter(({ role }) => role === "user").length, 1);
});

scene("the log has retries and fallbacks, and failed runs as errors", {}, async ({ page, tenon, model }) => {
  const config = tenon.read("home/config.toml");
  tenon.write("home/config.toml", config.replace("[models.main]", '[models.main]\nfallback = ["quick"]'));
  for (const status of [503, 503, 400]) model.reply({ status, message: "out of order" });
  await tenon.say("s", "Hello.");
  await link(menu(page), "Logs").click();
  const lines = (level) => page.locator(`.log-line[data-level=${level}]`);
  await sees(lines("warn"), "`main` failed, and is tried again");
  await sees(lines("warn"), "`main` failed, and falls back to `quick`");
  await sees(lines("error"), "run failed");
});

scene("a refused reload shows on the extension's own pages", { extensions: BOARD }, async ({ page, tenon }) => {
  const good = tenon.read("home/extensions/board.rhai");
  for (const path of ["/extensions/board", "/ext/board/tasks"]) {
    await page.goto(path);
    await page.locator("main h1").waitFor();
    tenon.write("home/extensions/board.rhai", "let = ;");
    await sees(page.getByRole("alert"), "The last reload was refused");
    await sees(page.getByRole("alert"), "board.rhai");
    tenon.write("home/extensions/board.rhai", good);
    await gone(page.getByText("The last reload was refused"));
  }
});

const ASKING = { config: '[ext.permissions]\nask = ["bash"]' };

scene("a dangerous question looks dangerous, and questions come in Chinese", ASKING, async ({ page, model }) => {
  model.reply(call("bash", { command: "echo 'a; it is too long'" }), call("bash", { command: "git push --force" }));
  await say(page, "Go.");
  const [plain, dangerous] = [0, 1].map((index) => page.locator(".approval").nth(index));
  await sees(dangerous.locator(".badge"), "Dangerous");
  assert.equal(await button(dangerous, "Approve").getAttribute("class"), "danger");
  assert.equal(await plain.getByText("Dangerous").count(), 0);
  await button(page, "切换到中文").click();
  await sees(plain, "bash 符合询问规则 bash");
  await sees(dangerous, "危险：git push --force 可能覆盖远程仓库的历史");
});

scene("the timeline gives a denial's reason in Chinese", { config: '[ext.permissions]\ndeny = ["glob"]' }, async ({ page, tenon, model }) => {
  model.reply(call("glob", { pattern: "*" }));
  model.reply("I may not.");
  await tenon.say("s", "Look.");
  await page.goto("/sessions/s");
  await button(page, "切换到中文").click();
  await sees(page.locator(".run"), "glob 符合禁止规则 glob");
  const skipped = (await page.getByText("跳过了").innerText()).match(/[a-z][\w-]+/g);
  assert.deepEqual(skipped, [...new Set(skipped)]);
});

test("the questions that have a Chinese text are still worded so", () => {
  const sources = ["crates/core", "crates/kit", ...readdirSync(join(REPOSITORY, "extensions")).map((name) => `extensions/${name}`)]
    .map((crate) => join(REPOSITORY, crate, "src"))
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
    .filter((path) => path.endsWith(".rs"))
    .map((path) => readFileSync(path, "utf8").replace(/\\\n\s*/g, ""))
    .join("\n");
  const phrases = Object.keys(JSON.parse(readFileSync(new URL("../src/i18n/questions.json", import.meta.url))));
  // These are put together from words that stand apart in the sources.
  const pieces = phrases.flatMap((phrase) => phrase.split(/\{\*?\}|Tenon's own files|\bask\b|\bdeny\b/));
  assert.deepEqual(pieces.filter((piece) => !sources.includes(piece.trim())), []);
});
