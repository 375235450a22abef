import { logIn, PHONE } from "./support/browser.mjs";
import { call } from "./support/model.mjs";
import { answered, assert, button, composer, gone, link, menu, say, scene, sees } from "./support/scene.mjs";
import { BOARD, TROUBLE } from "./support/tenon.mjs";

scene(
  "the printed link and a token both log in, and logging out ends it",
  { loggedOut: true },
  async ({ page, tenon }) => {
    await page.goto("/sessions");
    await page.waitForURL("**/login*");
    await page.goto(tenon.link);
    await composer(page).waitFor();
    await button(page, "Log out").click();
    await page.waitForURL("**/login*");
    assert.equal((await page.request.get("/api/me")).status(), 401);
    await logIn(page, tenon.token);
    await composer(page).waitFor();
  },
);

scene(
  "a user sees only their own, and is sent to log in once revoked",
  { extensions: TROUBLE, loggedOut: true },
  async ({ tenon, model, open }) => {
    model.reply("Noted.");
    await tenon.say("private", "The admin's plans.");
    const page = await open(await tenon.command("token", "create", "ann"));
    await link(menu(page), "Blank").waitFor();
    for (const name of ["Extensions", "Logs", "News"]) assert.equal(await link(menu(page), name).count(), 0);
    const answers = {
      "/extensions": "This page is for admins",
      "/chat/private": "There is no such session",
      "/sessions/private": "There is no such session",
      "/nowhere": "There is no such page",
      "/sessions": "No sessions yet",
    };
    for (const [path, answer] of Object.entries(answers)) {
      await page.goto(path);
      await sees(page, answer);
    }
    await tenon.command("token", "revoke", "ann");

    await page.waitForURL("**/login*");
  },
);

scene("sessions are listed live, filtered, and deleted after a question", {}, async ({ page, tenon, model }) => {
  await link(menu(page), "Sessions").click();
  for (const [id, text] of Object.entries({ s1: "About tea.", s2: "关于咖啡" })) {
    model.reply("Noted.");
    await tenon.say(id, text);
  }
  const table = page.getByRole("table");
  await link(table, "关于咖啡").waitFor();
  await page.getByRole("searchbox").fill("TEA");
  await gone(link(table, "关于咖啡"));
  await button(table, "Delete: About tea.").click();
  await button(page.getByRole("dialog"), "Delete").click();
  await sees(page, "Nothing matches");
  assert.deepEqual(
    (await tenon.api("GET", "/api/sessions")).map(({ id }) => id),
    ["s2"],
  );
});

scene("a page that cannot load says why, and loads once the server is back", {}, async ({ page, tenon }) => {
  await composer(page).fill("A draft.");
  await tenon.kill();
  await sees(page, "The connection to the server is lost");
  await link(menu(page), "Models").click();
  await sees(page.getByRole("alert"), "The server cannot be reached.");
  await tenon.start();
  await sees(page, "large-model");
  await link(menu(page), "New chat").click();
  assert.equal(await composer(page).inputValue(), "A draft.");
});

scene(
  "the language and the theme start as the browser's, and a choice is kept",
  { browser: { locale: "zh-CN", colorScheme: "dark" } },
  async ({ page }) => {
    const state = () => page.locator("html").evaluate((html) => [html.lang, html.dataset.theme]);
    await link(page, "审批").waitFor();
    assert.deepEqual(await state(), ["zh-CN", "dark"]);
    await button(page, "Switch to English").click();
    await page.getByRole("button", { name: "Switch to light" }).click();
    await page.reload();
    await link(page, "Approvals").waitFor();
    assert.deepEqual(await state(), ["en", "light"]);
  },
);

scene(
  "on a phone the menu is a drawer, and no page is wider than the screen",
  { browser: PHONE, extensions: BOARD },
  async ({ page, model }) => {
    const long = "unbroken".repeat(30);
    model.reply(call("bash", { command: `echo ${long}` }));
    model.reply(`${long}\n\n\`\`\`\n${long}\n\`\`\`\n\n| a | b |\n|-|-|\n| ${long} | ${long} |`);
    await say(page, long);
    await answered(page);
    const id = page.url().split("/").at(-1);

    await gone(menu(page));
    await button(page, "Open the menu").click();
    await page.keyboard.press("Escape");
    await gone(menu(page));
    assert.ok(await button(page, "Open the menu").evaluate((opener) => opener === document.activeElement));
    await button(page, "Open the menu").click();
    await link(menu(page), "Usage").click();
    await gone(menu(page));

    const paths = `chat/${id} sessions/${id} sessions approvals usage models extensions extensions?view=chains extensions/board logs ext/board/tasks`;
    for (const path of paths.split(" ")) {
      await page.goto(`/${path}`);
      await page.locator("main h1").waitFor();
      await page.waitForFunction(() => !document.querySelector(".loading"));
      const tooWide = await page
        .locator("html, main, .chat-scroll, .page > .table")
        .evaluateAll((boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth).length);
      assert.equal(tooWide, 0, path);
    }
  },
);
