import { assert, button, gone, link, menu, scene, sees } from "./support/scene.mjs";
import { BOARD, TROUBLE } from "./support/tenon.mjs";

const switchOf = (page, name, checked) => page.getByRole("switch", { name: `${name} is on`, exact: true, checked });

scene(
  "switching an extension off takes its pages away; a guard asks first",
  { extensions: BOARD },
  async ({ page, tenon }) => {
    await link(menu(page), "Extensions").click();
    await switchOf(page, "board", true).click();
    await gone(link(menu(page), "Tasks"));
    assert.match(tenon.read("home/config.toml"), /\[ext\.board\]\s+enabled = false/);
    await switchOf(page, "board", false).click();
    await link(menu(page), "Tasks").waitFor();

    await switchOf(page, "redact", true).click();
    await sees(page.getByRole("dialog"), "Switch off redact?");
    await page.keyboard.press("Escape");
    await gone(page.getByRole("dialog"));
    assert.doesNotMatch(tenon.read("home/config.toml"), /redact/);
    await switchOf(page, "redact", true).click();
    await button(page.getByRole("dialog"), "Switch off").click();
    await switchOf(page, "redact", false).waitFor();
  },
);

scene(
  "settings take effect, and refused ones are neither saved nor lost",
  { extensions: BOARD },
  async ({ page, tenon }) => {
    await page.goto("/extensions/board");
    const [field, before] = [page.getByLabel("Settings", { exact: true }), tenon.read("home/config.toml")];
    const refusals = { "{ most: 1 }": "not valid JSON", "[1]": "must be a JSON object", '{ "mots": 1 }': "mots" };
    for (const [text, why] of Object.entries(refusals)) {
      await field.fill(text);
      await button(page, "Save and reload").click();
      await sees(page.getByRole("alert"), why);
      assert.equal(await field.inputValue(), text);
    }
    assert.equal(tenon.read("home/config.toml"), before);

    await field.fill('{ "most": 1 }');
    await button(page, "Save and reload").click();
    await sees(page, "Saved. New runs");
    await tenon.api("POST", "/api/ext/board/tasks", { title: "One" });
    await assert.rejects(tenon.api("POST", "/api/ext/board/tasks", { title: "Two" }), /409.*full/);
  },
);

scene(
  "chains show in running order, with their failures and a refused reload",
  { extensions: TROUBLE },
  async ({ page, tenon, model }) => {
    await link(menu(page), "Extensions").click();
    await button(page, "Failures").click();
    await sees(page, "No failures");
    model.reply("Fine.");
    await tenon.say("s1", "Now stumble.");
    await sees(page, "tripped on purpose");

    await button(page, "Hook chains").click();
    const { points } = await tenon.api("GET", "/api/extensions");
    const expected = points.find(({ name }) => name === "context").hooks.map(({ extension }) => extension);
    const chain = page.getByRole("table", { name: "context", exact: true });
    await sees(chain.getByRole("row", { name: "trouble" }).locator(".badge.bad"), "1");
    assert.deepEqual(await chain.getByRole("link").allInnerTexts(), expected);

    tenon.write("home/extensions/typo.rhai", 'on("tool_gaet", || ());');
    await button(page, "Reload").click();
    await sees(page.getByRole("alert"), "tool_gaet");
  },
);

scene("usage is charted and summed, and the presets are listed", {}, async ({ page, tenon, model }) => {
  await link(menu(page), "Usage").click();
  await sees(page, "No model calls in this period");
  for (const session of ["s1", "s2"]) {
    model.reply("Hello.");
    await tenon.say(session, "Hi.");
  }
  await button(page, "7 days").click();
  await sees(page.locator(".tiles"), "0.0162");
  assert.match(
    await page.getByRole("table", { name: "By model" }).innerText(),
    /main\s+2\s+2,400\s+600\s+0\s+3,000\s+0\.0162/,
  );
  assert.equal(await page.locator(".bar").count(), 7);
  const heights = await page
    .locator(".bar .series-0")
    .evaluateAll((bars) => bars.map((bar) => parseFloat(bar.style.height)));
  assert.equal(
    heights.reduce((sum, height) => sum + height),
    60,
    "2,400 on an axis of 4,000",
  );

  await link(menu(page), "Models").click();
  assert.match(
    await page.getByRole("region", { name: "main" }).innerText(),
    /Default.*large-model.*128,000 tokens.*3\.00 \/ 15\.00/s,
  );
});

scene("log lines arrive live, and can be filtered and paused", { extensions: TROUBLE }, async ({ page, tenon }) => {
  const log = (text) => tenon.api("POST", "/api/ext/trouble/say", { text });
  const lines = page.getByRole("log");
  await log("earlier line");
  await link(menu(page), "Logs").click();
  await sees(lines, "earlier line");
  await log("<b>later</b> line");
  await sees(lines, "<b>later</b> line");

  await button(page, "Pause").click();
  await log("while paused");
  await page.getByRole("searchbox").fill("PAUSED");
  await sees(lines, "Nothing matches");
  await button(page, "Resume").click();
  await sees(lines, "while paused");
  await page.getByRole("combobox", { name: "Level" }).selectOption("error");
  await sees(lines, "Nothing matches");
});
