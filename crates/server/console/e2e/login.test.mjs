import { logIn } from "./support/browser.mjs";
import { assert, button, composer, scene, sees } from "./support/scene.mjs";
import { startTenon } from "./support/tenon.mjs";

const OUT = { loggedOut: true };

/** The browser itself answers for the other site. */
async function clickInWebmail(page, address) {
  await page.route("http://mail.test/", (route) => route.fulfill({ contentType: "text/html", body: `<a href="${address}">Open</a>` }));
  await page.goto("http://mail.test/");
  await page.getByText("Open").click();
}

scene("links in webmail log in and open their pages, though a scanner came first", OUT, async ({ page, tenon }) => {
  await fetch(tenon.link, { headers: { Accept: "text/html" } });
  await clickInWebmail(page, tenon.link);
  await composer(page).waitFor();
  await clickInWebmail(page, `${tenon.url}/models`);
  await sees(page, "large-model");
  await page.context().clearCookies();
  await clickInWebmail(page, tenon.link);
  await sees(page.getByRole("alert"), "That link has been used");
});

scene("logging in leads to the page that was asked for", OUT, async ({ page, tenon }) => {
  const enter = async (token) => {
    await page.getByLabel("Token").fill(token);
    await button(page, "Log in").click();
  };
  const address = `${tenon.url}/extensions?view=chains`;
  await page.goto(address);
  await enter("wrong");
  await sees(page.getByRole("alert"), "not valid");
  await enter(tenon.token);
  await page.waitForURL(address);

  await button(page, "Reload").waitFor();
  await page.context().clearCookies();
  // A request that was still to be made may lead to the form first.
  await page
    .evaluate(() => document.dispatchEvent(new Event("visibilitychange")))
    .catch((error) => assert.match(error.message, /context was destroyed/));
  await enter(tenon.token);
  await page.waitForURL(address);
});

scene("two servers on one host keep their own logins", {}, async ({ page, tenon, context }) => {
  const second = await startTenon();
  context.after(second.stop);
  await logIn(page, second.token, second.url);
  assert.equal((await page.request.get(`${tenon.url}/api/me`)).status(), 200);
  await button(page, "Log out").click();
  await page.waitForURL("**/login*");
  assert.equal((await page.request.get(`${second.url}/api/me`)).status(), 401);
  assert.equal((await page.request.get(`${tenon.url}/api/me`)).status(), 200);
});
