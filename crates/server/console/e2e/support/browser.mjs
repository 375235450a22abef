import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];

export const DESKTOP = { viewport: { width: 1200, height: 800 } };
export const PHONE = { viewport: { width: 375, height: 740 }, isMobile: true, hasTouch: true };

export function launch() {
  const found = NAMES.flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)));
  const executablePath = process.env.TENON_TEST_CHROMIUM ?? found.find(existsSync);
  if (!executablePath) throw new Error("put Chromium or Chrome on the PATH, or name it in TENON_TEST_CHROMIUM");
  // The browser looks up no name, so it reaches only the tests' own servers.
  const args = [
    "--disable-gpu",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ];
  return chromium.launch({ executablePath, args });
}

export async function newPage(browser, baseURL, options) {
  const context = await browser.newContext({ baseURL, locale: "en-US", ...DESKTOP, ...options });
  context.setDefaultTimeout(20_000);
  return context.newPage();
}

export async function logIn(page, token, server = "") {
  await page.goto(`${server}/login`);
  await page.locator("input[name=token]").fill(token);
  await page.locator("button[type=submit]").click();
  await page.waitForURL("**/chat");
}
