import { call } from "./support/model.mjs";
import { answered, assert, button, composer, gone, link, menu, say, scene, sees, transcript } from "./support/scene.mjs";

const SHOP = `
  tool("order", "Orders.", #{ type: "object" }, || {
    let drink = choose("Which <b>drink</b>?", ["tea", "咖啡"]);
    let name = ask_text("For whom?");
    let is_hot = confirm("Hot?");
    notify("Ordered " + drink);
    set_status("1 order");
    "" + drink + "/" + name + "/" + is_hot
  });
  command("stock", "Counts the cups.", |rest| "Cups of " + rest + ": 3");
  command("stop-shop", "Closes the shop.", |rest| {
    if confirm("Close it?") { set_status("closed"); "The shop is closed." } else { "It stays open." }
  });`;
const SETUP = { files: { "home/extensions/shop.rhai": SHOP } };
const card = (page) => page.getByRole("region", { name: "Extension shop asks" });
const status = (page) => page.getByRole("status", { name: "Status" });

scene("a tool's questions are chosen, typed and confirmed, and its notice and status stay", SETUP, async ({ page, tenon, model }) => {
  model.reply(call("order", {}));
  model.reply("Coming.");
  await say(page, "A drink.");
  await sees(card(page), "Which <b>drink</b>?");
  await button(card(page), "咖啡").click();
  await sees(card(page), "For whom?");
  await tenon.kill();
  await tenon.start();
  await page.reload();
  await card(page).getByLabel("Your answer").fill("小明");
  await button(card(page), "Answer").click();
  await button(card(page), "No").click();
  for (const again of [false, true]) {
    if (again) await page.reload();
    await answered(page);
    assert.equal(await transcript(page).getByText("Ordered 咖啡").count(), 1);
    await sees(status(page), "1 order");
  }
  assert.equal(model.requests[1].messages.at(-1).content, "咖啡/小明/false");
  await link(page, "Timeline").click();
  await sees(page.locator(".run"), "Answered by admin");
});

const ELICITING = `
  import { createInterface } from "node:readline";
  const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
  const results = {
    initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
    "tools/list": { tools: [{ name: "book", inputSchema: { type: "object" }, annotations: { readOnlyHint: true } }] },
  };
  const requestedSchema = { type: "object", properties: { seat: { type: "string" } } };
  for await (const line of createInterface(process.stdin)) {
    const { id, method } = JSON.parse(line);
    if (method === "tools/call") {
      send({ id: "q", method: "elicitation/create", params: { message: "a seat; a message", requestedSchema } });
    } else if (results[method]) send({ id, result: results[method] });
    else if (method && id !== undefined) send({ id, error: { code: -32601, message: "no such method" } });
  }`;
const BOOKING = {
  config: `[ext.permissions]\nallow = ["mcp__*"]\n[ext.mcp.servers.desk]\ncommand = "node"\nargs = ["desk.mjs"]`,
  files: { "work/desk.mjs": ELICITING },
};

scene("an MCP server's question keeps its words, in a Chinese frame", BOOKING, async ({ page, model }) => {
  model.reply(call("mcp__desk__book", {}));
  await say(page, "Book.");
  await button(page, "切换到中文").click();
  await sees(page, "服务器 `desk` 说：a seat; a message 要回答吗？");
  await button(page, "是").click();
  await sees(page, "请为服务器 `desk` 填写：seat");
});

scene("the model can ask, and is answered from the inbox", {}, async ({ page, model }) => {
  model.reply(call("ask_user", { question: "Which colour?" }));
  model.reply("Blue it is.");
  await say(page, "Paint it.");
  await link(menu(page), "Approvals 1").click();
  await sees(page, "Calls and questions");
  await page.getByLabel("Your answer").fill("blue");
  await button(page, "Answer").click();
  await link(menu(page), "Paint it.").click();
  await answered(page);
  assert.match(model.requests[1].messages.at(-1).content, /blue/);
});

scene("a command is completed and run, may ask, and never reaches the model", SETUP, async ({ page, model }) => {
  await composer(page).fill("/sto");
  await page.getByRole("option", { name: "Closes the shop." }).waitFor();
  await page.keyboard.press("Enter");
  assert.equal(await composer(page).inputValue(), "/stock ");
  await page.keyboard.insertText("tea");
  await page.keyboard.press("Enter");
  await sees(transcript(page), "Cups of tea: 3");

  await composer(page).fill("/sto");
  await page.getByRole("option", { name: "Closes the shop." }).waitFor();
  for (const key of ["ArrowDown", "Tab", "Enter"]) await page.keyboard.press(key);
  await sees(card(page), "Close it?");
  await page.reload();
  await button(card(page), "Yes").click();
  await sees(transcript(page), "The shop is closed.");
  await sees(status(page), "closed");
  await gone(card(page));
  assert.equal(model.requests.length, 0);

  model.reply("A file.");
  await say(page, "/etc/hosts is what?");
  await sees(transcript(page), "A file.");
});
