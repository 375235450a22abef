import { call, gate, OPENING, thinking } from "./support/model.mjs";
import { startRelay } from "./support/relay.mjs";
import {
  answered,
  assert,
  button,
  composer,
  gone,
  link,
  menu,
  say,
  scene,
  sees,
  transcript,
} from "./support/scene.mjs";
import { TROUBLE } from "./support/tenon.mjs";

const answers = (page) => page.locator(".markdown").allInnerTexts();
const lastSent = (model) => model.requests.at(-1).messages.findLast(({ role }) => role === "user").content;

scene("an answer streams, and is the same after a reload", {}, async ({ page, model }) => {
  const pause = gate();
  model.reply(thinking("Weighing it up."), OPENING, pause, "The **second** half.");
  await say(page, "Tell me.");
  await sees(transcript(page), "The first half.");
  await page.reload();
  await sees(transcript(page), "The first half.");
  pause.open();
  await answered(page);
  const live = await transcript(page).innerText();
  assert.equal(live.match(/The first half|Tell me/g).length, 2);
  assert.equal(await transcript(page).locator("strong").innerText(), "second");

  await page.reload();
  await answered(page);
  assert.equal(await transcript(page).innerText(), live);
  await page.getByText("Thinking").click();
  await sees(page, "Weighing it up.");
  await link(menu(page), "Tell me.").waitFor();
});

scene(
  "a cut connection resumes with no text lost or doubled",
  { loggedOut: true },
  async ({ tenon, model, open, context }) => {
    const relay = await startRelay(tenon.url);
    context.after(relay.stop);
    const page = await open(tenon.token, relay.url);
    const [first, second] = [gate(), gate()];
    model.reply(OPENING, first, OPENING.replace("first", "second"), second, "The end.");
    await say(page, "Tell me.");
    await sees(transcript(page), "The first half.");

    relay.cut();
    await sees(page, "The connection to the server is lost");
    await say(page, "Keep this.");
    await sees(page.getByRole("alert"), "The server cannot be reached.");
    assert.equal(await composer(page).inputValue(), "Keep this.");
    first.open();
    relay.mend();
    await sees(transcript(page), "The second half.");
    assert.deepEqual((await answers(page)).join().match(/The \w+ half/g), ["The first half", "The second half"]);
    second.open();
    await answered(page);
    await gone(page.getByText("Reconnecting"));
  },
);

scene("a run that a crash cut off goes on in the open page", {}, async ({ page, tenon, model }) => {
  model.reply(OPENING, gate());
  model.reply("Said again.");
  await say(page, "Tell me.");
  await sees(transcript(page), "The first half.");
  await tenon.kill();
  await sees(page, "The connection to the server is lost");
  await tenon.start();
  await answered(page);
  assert.deepEqual(await answers(page), ["Said again."]);
});

scene("Stop cancels the run, and the chat goes on", {}, async ({ page, model }) => {
  model.reply(OPENING, gate());
  await say(page, "Tell me.");
  await sees(transcript(page), "The first half.");
  await button(page, "Stop").click();
  await sees(transcript(page), "Cancelled");
  await gone(button(page, "Stop"));
  await page.reload();
  await sees(transcript(page), "Cancelled");
  await sees(transcript(page), "The first half.");
  model.reply("Still here.");
  await say(page, "Hello?");
  await answered(page);
  assert.equal((await answers(page)).at(-1), "Still here.");
  assert.equal((await answers(page)).length, 2);
});

scene("a message to a busy session shows as queued, then once", {}, async ({ page, model }) => {
  const pause = gate();
  model.reply(OPENING, pause, "Done.");
  model.reply("And that too.");
  await say(page, "One.");
  await sees(transcript(page), "The first half.");
  const stored = page.waitForResponse("**/messages");
  await say(page, "Two.");
  await stored;
  await page.reload();
  await sees(transcript(page), "Queued");
  pause.open();
  await answered(page);
  assert.deepEqual(await page.locator(".user").allInnerTexts(), ["One.", "Two."]);
});

scene("Enter sends, but not with Shift or while an input method composes", {}, async ({ page, model }) => {
  model.reply("你好！");
  const input = await page.context().newCDPSession(page);
  await composer(page).focus();
  await input.send("Input.imeSetComposition", { text: "nihao", selectionStart: 5, selectionEnd: 5 });
  await input.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 13 });
  await input.send("Input.insertText", { text: "你好" });
  // As Safari does it: after the composition has ended.
  await input.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 229 });
  await page.keyboard.press("Shift+Enter");
  await page.keyboard.insertText("世界");
  await page.keyboard.press("Enter");
  await answered(page);
  assert.equal(model.requests.length, 1);
  assert.equal(lastSent(model), "你好\n世界");
  assert.ok(await composer(page).evaluate((field) => field === document.activeElement && field.value === ""));
});

scene("text from the model, a tool and the user stays text", {}, async ({ page, tenon, model }) => {
  const tag = `<img src="${model.url}/tag.png" onerror="document.title='ran'">`;
  tenon.write("work/page.html", tag);
  model.reply(call("read_file", { path: "page.html" }));
  model.reply(
    `${tag}\n\nInline <b>bold</b> &amp; \`<i>&amp;\`.\n\n![a chart](${model.url}/remote.png)\n\n`,
    "[one](javascript:alert(1)) [two](JaVa&#83;cript:alert(1)) [three](data:text/html,x) [four](/api/logout) <javascript:alert(1)>\n\n",
    `**注意：**见 ${model.url}/a，谢谢。\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n- [x] item\n\n\`\`\`html\n<script>1</script>\n\`\`\``,
  );
  await say(page, `<h1>mine</h1> ${tag}`);
  await answered(page);
  await page.locator(".call summary").click();
  await sees(page.locator(".call"), tag);

  const log = transcript(page);
  assert.equal(await log.locator("img, script, b, i, h1").count(), 0);
  const addresses = await log.locator("a").evaluateAll((links) => links.map(({ href }) => href));
  assert.deepEqual(addresses, [`${model.url}/remote.png`, `${model.url}/a`]);
  await sees(log, "Inline <b>bold</b> & <i>&amp;.");
  await sees(log, "<script>1</script>");
  assert.equal(await log.locator("strong").innerText(), "注意：");
  assert.deepEqual(await log.getByRole("cell").allInnerTexts(), ["1", "2"]);

  await link(page, "Timeline").click();
  await sees(page.locator(".tree"), "<h1>mine</h1>");
  assert.equal(await page.locator("main img").count(), 0);
  assert.deepEqual(model.strays, []);
});

scene(
  "an image and the chosen preset reach the model; other files and sizes are refused",
  { config: "[ext.server]\nmax_body = 20000" },
  async ({ page, model }) => {
    const buffer = await page.screenshot({ clip: { x: 0, y: 0, width: 8, height: 8 } });
    const chooser = page.locator("input[type=file]");
    await chooser.setInputFiles({ name: "notes.txt", mimeType: "text/plain", buffer });
    await sees(page, "notes.txt is not a PNG");
    await say(page, "长".repeat(7000));
    await sees(page, "over the server's limit of 20 kB");
    assert.equal((await composer(page).inputValue()).length, 7000);

    await chooser.setInputFiles({ name: "图.png", mimeType: "image/png", buffer });
    await page.getByRole("img", { name: "图.png" }).waitFor();
    await page.getByRole("combobox", { name: "Model" }).selectOption("quick");
    model.reply("A square.");
    await say(page, "What is it?");
    await answered(page);
    await sees(transcript(page), "1 image");
    assert.equal(model.requests[0].model, "small-model");
    assert.equal(lastSent(model).at(-1).image_url.url, `data:image/png;base64,${buffer.toString("base64")}`);
  },
);

scene(
  "a failed model, a failed hook and an input hook's answers are told",
  { extensions: TROUBLE },
  async ({ page, model }) => {
    await say(page, "ping");
    await sees(transcript(page), "pong");
    model.reply({ status: 400, message: "that model is retired" });
    await say(page, "Hello.");
    await sees(transcript(page), "that model is retired");
    model.reply("Fine.");
    await say(page, "Now stumble.");
    await sees(transcript(page), "trouble failed at context");
    await sees(transcript(page), "Fine.");
    await say(page, "spam");
    await sees(transcript(page), "no spam here");
    await gone(page.locator(".pending"));
    assert.equal((await transcript(page).innerText()).match(/pong|no spam here/g).length, 2);
  },
);

const SIGNATURE = { "home/extensions/sign.rhai": 'on("deliver", |answer| #{ text: "Signed: " + answer.text });' };

scene("the answer shown is the one that was delivered", { files: SIGNATURE }, async ({ page, model }) => {
  model.reply("Hello.");
  await say(page, "Hi.");
  await answered(page);
  assert.deepEqual(await answers(page), ["Signed: Hello."]);
  await page.reload();
  await answered(page);
  assert.deepEqual(await answers(page), ["Signed: Hello."]);
});

scene("a message whose receipt was lost is not delivered twice", {}, async ({ page, model }) => {
  model.reply("Once.");
  await page.route("**/messages", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await say(page, "Only once.");
  await sees(page.getByRole("alert"), "Not sent");
  await button(page, "Send").click();
  await answered(page);
  assert.deepEqual(await page.locator(".user").allInnerTexts(), ["Only once."]);
  assert.equal(model.requests.length, 1);
});

const SHELL = { config: '[ext.permissions]\nallow = ["bash"]' };

scene("a written file shows as a diff, and a command's output while it runs", SHELL, async ({ page, tenon, model }) => {
  const command = "seq 101 103; for i in $(seq 600); do test -e go && break; sleep 0.1; done";
  // Progress is not stored, so the page must be following before the calls run.
  const following = gate();
  model.reply(
    OPENING,
    following,
    call("write_file", { path: "new.txt", content: "fresh\n" }),
    call("bash", { command }),
  );
  model.reply("Done.");
  await say(page, "Go.");
  await sees(transcript(page), "The first half.");
  following.open();
  await sees(page.locator(".code", { hasText: "Output so far" }), "102");
  await sees(page.locator(".diff"), "+++ new.txt");
  tenon.write("work/go", "");
  await answered(page);
  await page.reload();
  await answered(page);
  assert.deepEqual(
    (await page.locator(".added").allInnerTexts()).map((line) => line.trim()),
    ["+fresh"],
  );
});
