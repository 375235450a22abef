// Each test gets a server, a model and a browser profile of its own.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, logIn, newPage } from "./browser.mjs";
import { startTenon } from "./tenon.mjs";

export { assert };

const browser = await launch();
after(() => browser.close());

/** `setup` has `startTenon`'s options, the `browser`'s, `loggedOut`, and `throws`: the errors that pages may throw. */
export function scene(name, setup, body) {
  test(name, { timeout: 180_000 }, async (context) => {
    const tenon = await startTenon(setup);
    const [pages, problems] = [[], []];
    context.after(async () => {
      await Promise.all(pages.map((page) => page.context().close()));
      await tenon.stop();
    });

    async function open(token, url = tenon.url) {
      const page = await newPage(browser, url, setup.browser);
      pages.push(page);
      page.on("pageerror", ({ message }) => setup.throws?.test(message) || problems.push(message));
      page.on(
        "console",
        (line) =>
          line.text().includes("Content Security Policy") &&
          !setup.throws?.test(line.text()) &&
          problems.push(line.text()),
      );
      if (token) await logIn(page, token);
      return page;
    }

    try {
      await body({ tenon, model: tenon.model, page: await open(!setup.loggedOut && tenon.token), open, context });
      assert.deepEqual(problems, []);
    } catch (error) {
      await pages.at(-1)?.screenshot({ path: `test-results/${name.replace(/\W+/g, "-")}.png` });
      throw error;
    }
  });
}

export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const link = (within, name) => within.getByRole("link", { name, exact: true });
export const menu = (page) => page.getByRole("navigation", { name: "Main" });
export const transcript = (page) => page.getByRole("log");
export const composer = (page) => page.getByRole("textbox", { name: "Message", exact: true });
export const sees = (within, text) => within.getByText(text).first().waitFor();
export const gone = (locator) => locator.waitFor({ state: "hidden" });

export async function say(page, text) {
  await composer(page).fill(text);
  await button(page, "Send").click();
}

/** Waits until `count` runs have given their answers. */
export const answered = (page, count = 1) =>
  page
    .locator(".run-end")
    .nth(count - 1)
    .waitFor();
