import { call } from "./support/model.mjs";
import { assert, button, gone, link, menu, scene, sees } from "./support/scene.mjs";
import { BOARD, TROUBLE } from "./support/tenon.mjs";

const frameOf = (page) => page.frameLocator("iframe");

scene(
  "the example's module page and iframe page follow its channel live",
  { extensions: BOARD },
  async ({ page, tenon, model, open }) => {
    await link(menu(page).getByRole("group", { name: "Board" }), "Tasks").click();
    await sees(page, "No tasks yet");
    const other = await open(await tenon.command("token", "create", "ann"));
    await link(menu(other), "Progress").click();
    await sees(frameOf(other), "0 of 0 done");

    await button(page, "Add").click();
    await sees(page.getByRole("alert"), "a task needs a title");
    await page.getByLabel("New task").fill("写文档 <b>now</b>");
    await page.keyboard.press("Enter");
    await sees(frameOf(other), "0 of 1 done");

    model.reply(call("add_task", { title: "From the model" }));
    model.reply("Added.");
    await tenon.say("s1", "Add a task.");
    await page.getByRole("checkbox", { name: "From the model" }).click();
    await sees(frameOf(other), "1 of 2 done");

    await button(frameOf(other), "Clear what is done").click();
    await gone(page.getByText("From the model"));
    await sees(page, "写文档 <b>now</b>");
  },
);

scene("a channel is subscribed again after the server restarts", { extensions: BOARD }, async ({ page, tenon }) => {
  await page.goto("/ext/board/progress");
  await sees(frameOf(page), "0 of 0 done");
  await tenon.kill();
  await sees(page, "The connection to the server is lost");
  await tenon.start();
  await tenon.api("POST", "/api/ext/board/tasks", { title: "Later" });
  await sees(frameOf(page), "0 of 1 done");
});

scene("an iframe page follows the theme and the language", { extensions: BOARD }, async ({ page }) => {
  await page.goto("/ext/board/progress");
  await sees(frameOf(page), "0 of 0 done");
  const background = () =>
    frameOf(page)
      .locator("body")
      .evaluate((body) => getComputedStyle(body).backgroundColor);
  assert.equal(await background(), "rgb(255, 255, 255)");
  await page.getByRole("button", { name: "Switch to light" }).click();
  await page.getByRole("button", { name: "Switch to dark" }).click();
  await button(page, "切换到中文").click();
  await sees(frameOf(page), "已完成 0 项");
  assert.equal(
    await background(),
    await page.locator("iframe").evaluate((frame) => getComputedStyle(frame).backgroundColor),
  );
  assert.notEqual(await background(), "rgb(255, 255, 255)");
});

scene(
  "a broken page breaks only itself, and works once it is mended",
  { extensions: [...BOARD, ...TROUBLE] },
  async ({ page, tenon }) => {
    const faults = {
      "Bad syntax": /Unexpected/,
      "No export": "not a React component",
      "No file": /./,
      Throws: "broken on purpose",
    };
    for (const [title, why] of Object.entries(faults)) {
      await link(menu(page), title).click();
      await sees(page.getByRole("alert"), "This page failed");
      await sees(page.getByRole("alert").locator("pre"), why);
      await link(menu(page), "Tasks").click();
      await sees(page, "No tasks yet");
    }
    await page.goBack();
    await sees(page, "broken on purpose");
    tenon.write("home/extensions/trouble.pages/throws.js", 'export default () => "Mended";');
    // It may have come back by itself already.
    await button(page, "Try again").evaluateAll((buttons) => buttons.forEach((retry) => retry.click()));
    await sees(page, "Mended");
  },
);

scene(
  "a page is a known component, else a module, else a placeholder",
  { extensions: TROUBLE },
  async ({ page, tenon }) => {
    await link(menu(page), "<b>Rows</b>").click();
    await sees(page.getByRole("table"), "<i>tea</i>");

    await link(menu(page), "Routed").click();
    await link(page, "Go deeper").click();
    await page.waitForURL("**/ext/trouble/routed/inner");
    await page.reload();
    await sees(page, "Inner: admin light function function");

    await link(menu(page), "Blank").click();
    await sees(page, "Nothing to show yet");

    const subscribed = new Promise((resolve) =>
      page.on("websocket", (socket) =>
        socket.on("framereceived", ({ payload }) => payload.includes("trouble/news") && resolve()),
      ),
    );
    await page.goto("/ext/trouble/news");
    await subscribed;
    await tenon.api("POST", "/api/ext/trouble/say", { text: "Fresh news" });
    await sees(page.getByRole("log"), "Fresh news");

    await page.goto("/ext/trouble/nothing");
    await sees(page, "This page is not there");
  },
);

scene("an iframe page reaches only its own extension", { extensions: [...BOARD, ...TROUBLE] }, async ({ page }) => {
  await page.goto("/ext/trouble/probe");
  await sees(frameOf(page), "Probe is ready");
  const inFrame = (code, value) => frameOf(page).locator("p").evaluate(code, value);
  const ask = (message, kind) => inFrame((_, [message, kind]) => window.ask(message, kind), [message, kind]);
  const get = (path) => ask({ tenon: "request", id: 7, path }, "response");

  const own = await get("/rows");
  assert.deepEqual([own.id, own.status, own.body.length], [7, 200, 2]);
  assert.equal((await get("/api/me")).status, 404);
  for (const path of [
    "/../board/tasks",
    "/%2e%2e/%2E%2e/me",
    "/..\\..\\me",
    "/.\t./board/tasks",
    "rows",
    5,
    "/moved",
  ]) {
    const { status, body } = await get(path);
    assert.deepEqual({ path, status, body }, { path, status: 0, body: undefined });
  }
  for (const channel of ["system", "board/tasks", "../board/tasks"]) {
    assert.equal((await ask({ tenon: "subscribe", channel }, "error")).channel, channel);
  }
  await assert.rejects(
    inFrame(() => parent.document.title),
    /SecurityError/,
  );
  await assert.rejects(
    inFrame(() => document.cookie),
    /SecurityError/,
  );
});

const HOOKS = "const { createElement: h, useEffect, useLayoutEffect } = window.__TENON_HOST__.React;";
const NOTES = {
  files: {
    "home/extensions/notes.rhai": `page("form", #{ module: "form.js" }); page("frame", #{ iframe: "frame.html" });
      page("messy", #{ module: "messy.js" }); page("parts", #{ module: "parts.js" });`,
    "home/extensions/notes.pages/form.js": `${HOOKS} export default () => h("input", { "aria-label": "Note" });`,
    "home/extensions/notes.pages/frame.html": '<input aria-label="Note">',
    "home/extensions/notes.pages/messy.js": `${HOOKS} export default function Messy() {
      useEffect(() => () => { throw new Error("messy"); }, []);
      useLayoutEffect(() => () => { throw new Error("messy"); }, []);
      return "Untidy";
    }`,
    "home/extensions/notes.pages/parts.js": 'import { word } from "./word.js"; export default () => word;',
    "home/extensions/notes.pages/word.js": "export const word = ;",
  },
};

scene("a clean-up that throws breaks no other page", NOTES, async ({ page, tenon }) => {
  const arrivals = { Models: page.getByText("large-model"), form: page.getByLabel("Note") };
  for (const [name, content] of Object.entries(arrivals)) {
    await link(menu(page), "messy").click();
    await sees(page, "Untidy");
    await link(menu(page), name).click();
    await content.waitFor();
    assert.equal(await page.getByRole("alert").count(), 0);
  }
  await link(menu(page), "messy").click();
  await sees(page, "Untidy");
  tenon.write("home/extensions/notes.pages/messy.js", 'export default () => "Tidy now";');
  await tenon.api("POST", "/api/reload");
  await sees(page, "Tidy now");
});

scene("a reload leaves what was typed in a page, and offers a changed one", NOTES, async ({ page, tenon }) => {
  for (const [name, within, file, next] of [
    ["form", page, "form.js", 'export default () => "Version two";'],
    ["frame", frameOf(page), "frame.html", "Version two"],
  ]) {
    await link(menu(page), name).click();
    await within.getByLabel("Note").click();
    await page.keyboard.insertText("Half a thought");
    tenon.write(`home/extensions/${name}s.rhai`, 'page("after-' + name + '", #{});');
    await link(menu(page), `after-${name}`).waitFor();
    assert.equal(await page.getByText("This page has a new version").count(), 0);
    tenon.write(`home/extensions/notes.pages/${file}`, next);
    await tenon.api("POST", "/api/reload");
    await sees(page, "This page has a new version");
    assert.equal(await within.getByLabel("Note").inputValue(), "Half a thought");
    await page.getByRole("button", { name: "Load it" }).click();
    await sees(within, "Version two");
  }
});

scene("a page comes back by itself once a file that it imports is mended", NOTES, async ({ page, tenon }) => {
  await link(menu(page), "parts").click();
  await sees(page.getByRole("alert"), "This page failed");
  tenon.write("home/extensions/notes.pages/word.js", 'export const word = "Mended";');
  await sees(page, "Mended");
  await link(menu(page), "Models").click();
  await page.goBack();
  await sees(page, "Mended");
});
