import { gate, OPENING } from "./support/model.mjs";
import { answered, assert, button, composer, gone, link, menu, say, scene, sees, transcript } from "./support/scene.mjs";

const UNCONFIRMED = "This message may not have been sent";
const picker = (page) => page.getByRole("combobox", { name: "Model" });
const shows = (page, model) => page.waitForFunction((id) => document.querySelector("select")?.value === id, model);

scene("a message that hangs is back after a reload, with its image and its model", {}, async ({ page, model }) => {
  await page.route("**/messages", () => undefined, { times: 1 });
  const buffer = await page.screenshot({ clip: { x: 0, y: 0, width: 8, height: 8 } });
  await page.locator("input[type=file]").setInputFiles({ name: "a.png", mimeType: "image/png", buffer });
  await page.getByRole("img", { name: "a.png" }).waitFor();
  await picker(page).selectOption("quick");
  await say(page, "Do not lose me.");
  await sees(transcript(page), "Sending…");
  await page.reload();
  await sees(page.getByRole("alert"), UNCONFIRMED);
  assert.equal(await composer(page).inputValue(), "Do not lose me.");
  await shows(page, "quick");
  model.reply("Got it.");
  await button(page, "Send").click();
  await answered(page);
  await sees(transcript(page), "1 image");
  assert.equal(model.requests[0].model, "small-model");
  await link(menu(page), "New chat").click();
  await page.reload();
  assert.equal(await composer(page).inputValue(), "");
  assert.equal(await page.getByText(UNCONFIRMED).count(), 0);
});

scene("a message that arrived unconfirmed runs once, when it is sent after a reload", {}, async ({ page, tenon, model }) => {
  for (const [index, text] of ["In a new chat.", "In an old one."].entries()) {
    model.reply("Once.");
    await page.route("**/messages", (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await say(page, text);
    await sees(page.getByRole("alert"), "Not sent");
    await page.reload();
    await sees(page, UNCONFIRMED);
    const confirmed = page.waitForResponse("**/messages");
    await button(page, "Send").click();
    assert.equal((await (await confirmed).json()).status, "duplicate");
    await answered(page, index + 1);
  }
  await gone(page.locator(".pending"));
  assert.deepEqual(await page.locator(".user").allInnerTexts(), ["In a new chat.", "In an old one."]);
  assert.equal(model.requests.length, 2);
  assert.equal((await tenon.api("GET", "/api/sessions")).length, 1);
});

scene("an unconfirmed message is not mixed with what was typed after it", {}, async ({ page, model }) => {
  model.reply("Once.");
  await page.route("**/messages", (route) => void route.fetch(), { times: 1 });
  await say(page, "First.");
  await link(menu(page), "First.").waitFor();
  await composer(page).fill("Second.");
  await page.reload();
  await sees(page.getByRole("alert"), "First.");
  await button(page, "Send again").click();
  await answered(page);
  assert.equal(await composer(page).inputValue(), "Second.");
  assert.equal(model.requests.length, 1);
});

scene("a new chat does not go on from an unconfirmed message that was given up", {}, async ({ page, model }) => {
  for (const isEmptied of [true, false]) {
    model.reply("An answer.");
    model.reply("Another answer.");
    await page.route("**/messages", (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await say(page, "One topic.");
    await sees(page.getByRole("alert"), "Not sent");
    await page.reload();
    await sees(page, UNCONFIRMED);
    if (isEmptied) await composer(page).clear();
    await say(page, "Another topic.");
    await answered(page);
    assert.deepEqual(await page.locator(".user").allInnerTexts(), ["Another topic."]);
    await link(menu(page), "New chat").click();
    await sees(page, "What shall we work on?");
    assert.equal(await composer(page).inputValue(), "");
  }
});

scene("a message that is sent again stays kept, whatever is typed and erased meanwhile", {}, async ({ page }) => {
  await page.route("**/messages", () => undefined);
  await say(page, "Do not lose me.");
  await page.reload();
  await sees(page, UNCONFIRMED);
  await button(page, "Send").click();
  await sees(transcript(page), "Sending…");
  await composer(page).fill("Hm");
  await composer(page).clear();
  await page.reload();
  await sees(page, UNCONFIRMED);
  assert.equal(await composer(page).inputValue(), "Do not lose me.");
});

scene("a queued message stands above its answer while that streams", {}, async ({ page, model }) => {
  const [first, second] = [gate(), gate()];
  model.reply(OPENING, first, "Done.");
  model.reply(OPENING.replace("first", "second"), second, "Done too.");
  await say(page, "One.");
  await sees(transcript(page), "The first half.");
  await say(page, "Two.");
  await sees(transcript(page), "Queued");
  first.open();
  for (const again of [false, true]) {
    if (again) await page.reload();
    await sees(transcript(page), "The second half.");
    await gone(page.locator(".pending"));
    assert.match(await transcript(page).innerText(), /One\..*first half.*Two\..*second half/s);
  }
  second.open();
  await answered(page);
});

scene("each chat keeps its own model, in any tab", {}, async ({ page, tenon, model, open }) => {
  ["A.", "B.", "C.", "D."].forEach((text) => model.reply(text));
  await picker(page).selectOption("quick");
  await say(page, "Cheap.");
  await answered(page);
  await link(menu(page), "New chat").click();
  await shows(page, "main");
  await say(page, "Dear.");
  await answered(page);

  const other = await open(tenon.token);
  await link(menu(other), "Cheap.").click();
  await shows(other, "quick");
  await say(other, "More.");
  await answered(other, 2);
  await link(menu(page), "Cheap.").click();
  await shows(page, "quick");
  await picker(page).selectOption("main");
  await say(page, "Harder.");
  await sees(transcript(other), "From here on, main answers");
  await shows(other, "main");
  assert.deepEqual(
    model.requests.map((request) => request.model),
    ["small-model", "large-model", "small-model", "large-model"],
  );
});
