import { call } from "./support/model.mjs";
import { assert, button, gone, link, menu, say, scene, sees, answered } from "./support/scene.mjs";

scene("search reaches past the first page and into messages, and a session can be renamed", {}, async ({ page, tenon, model }) => {
  model.reply("泡一壶<b>乌龙茶</b>吧。");
  await tenon.say("old", "What to drink?");
  for (let n = 0; n < 101; n++) {
    model.reply("Noted.");
    await tenon.say(`s${n}`, `Note ${n}`);
  }
  await link(menu(page), "Sessions").click();
  await page.getByRole("searchbox").fill("乌龙");
  const table = page.getByRole("table");
  await sees(table, "<b>乌龙茶</b>");
  await button(table, "Rename: What to drink?").click();
  await page.getByLabel("Title", { exact: true }).fill("茶 & tea");
  await page.keyboard.press("Enter");
  await link(table, "茶 & tea").click();
  await page.getByRole("heading", { name: "茶 & tea" }).waitFor();
  await link(page, "Chat").click();
  await button(page, "Rename: 茶 & tea").click();
  await page.getByLabel("Title", { exact: true }).fill("");
  await button(page.getByRole("dialog"), "Rename").click();
  await page.getByRole("heading", { name: "What to drink?" }).waitFor();
  await page.goBack();
  await page.goBack();
  await link(table, "What to drink?").waitFor();
  assert.equal(await page.getByRole("searchbox").inputValue(), "乌龙");
});

scene("recent chats stay while another user is busy, and a reply changes no owner", {}, async ({ page, tenon, model }) => {
  const ann = await tenon.command("token", "create", "ann");
  for (let n = 0; n < 53; n++) model.reply("Noted.");
  await tenon.say("mine", "The admin's own");
  for (let n = 0; n < 51; n++) await tenon.say(`s${n}`, `Ann's ${n}`, ann);
  await page.goto("/chat/s50");
  await say(page, "An admin's reply.");
  await answered(page, 2);
  await link(menu(page), "Sessions").click();
  await page.getByRole("row", { name: "Ann's 50" }).getByRole("cell", { name: "ann", exact: true }).waitFor();
  await link(menu(page), "The admin's own").waitFor();
  assert.equal(await menu(page).getByText("Ann's").count(), 0);
});

const GUARDED = {
  config: '[ext.subagents.agents.helper]\ndescription = "Helps."',
  files: {
    "home/extensions/wall.rhai": 'on("tool_gate", |call| if call.name == "glob" { #{ deny: "not today" } });',
  },
};

scene("the timeline marks and filters runs, with what a guard did to a sub-agent", GUARDED, async ({ page, tenon, model }) => {
  model.reply(call("helper", { task: "Look around." }));
  model.reply(call("glob", { pattern: "*" }));
  model.reply("I may not.");
  model.reply("Nothing found.");
  await tenon.say("s", "Delegate.");
  model.reply({ status: 400, message: "out of order" });
  await tenon.say("s", "Fail.");
  for (const drink of ["tea", "咖啡", "milk", "juice"]) {
    model.reply(`Have ${drink}.`);
    await tenon.say("s", "A drink?");
  }
  await page.goto("/sessions/s");
  const wall = page.getByRole("table", { name: "What each extension did" }).getByRole("row", { name: "wall" });
  await sees(wall, "denied × 1");
  const runs = () => page.locator(".run > summary strong").allInnerTexts();
  assert.deepEqual(await page.locator(".run", { has: page.getByText("Denial") }).locator("strong").allInnerTexts(), ["Run 1"]);
  await button(page, "Denials").click();
  await sees(page.locator(".run"), "not today");
  assert.deepEqual(await runs(), ["Run 1"]);
  await button(page, "Failures").click();
  await sees(page.locator(".run"), "out of order");
  assert.deepEqual(await runs(), ["Run 2"]);
  await button(page, "All").click();
  await page.getByRole("searchbox").fill("咖啡");
  await sees(page.locator(".run"), "Have 咖啡.");
  assert.deepEqual(await runs(), ["Run 4"]);
});

const EXPIRING = { config: '[limits]\napproval_expiry = "3s"\n[ext.permissions]\nask = ["bash"]' };

scene("an approval that expires stops waiting", EXPIRING, async ({ page, model }) => {
  model.reply(call("bash", { command: "ls" }));
  model.reply("Nobody was there.");
  await say(page, "Go.");
  await answered(page);
  await gone(page.locator(".approval"));
  await link(page, "Timeline").click();
  await sees(page.locator(".run"), "nobody approved it in time");
  await sees(page.locator(".run > summary"), "Done");
});
