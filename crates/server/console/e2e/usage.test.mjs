import { readFileSync } from "node:fs";
import { assert, button, link, scene, sees } from "./support/scene.mjs";

// At any hour, the day in one of these zones is not that in UTC.
for (const [zone, hours, offset] of [
  ["<+14>-14", 14, "+14:00"],
  ["<-12>12", -12, "-12:00"],
]) {
  scene(`today's bar is there at UTC${offset}`, { variables: { TZ: zone } }, async ({ page, tenon, model }) => {
    model.reply("Hello.");
    await tenon.say("s1", "Hi.");
    await page.goto("/usage");
    await sees(page, `UTC${offset}`);
    const height = () => page.locator(".bar:last-child .series-0").evaluate((bar) => parseFloat(bar.style.height));
    assert.equal(await height(), 60);
    await button(page, "Today").click();
    await sees(page.locator(".tiles"), "0.0081");
    assert.equal(await height(), 60);
    await button(page, "Other").click();
    const today = new Date(Date.now() + hours * 3_600_000).toISOString().slice(0, 10);
    assert.equal(await page.getByLabel("Until").inputValue(), today);
  });
}

scene("a deleted session stays in the bill, in any range and in the CSV", {}, async ({ page, tenon, model }) => {
  await page.goto("/usage");
  await sees(page, "No model calls in this period");
  const ann = await tenon.command("token", "create", "ann");
  model.reply("Hello.");
  await tenon.say("007", "Hi.", ann);
  await tenon.api("DELETE", "/api/sessions/007", undefined, ann);
  await button(page, "Refresh").click();
  await sees(page.locator(".tiles"), "0.0081");
  await sees(page, "007 (deleted)");

  await button(page, "Other").click();
  await page.getByLabel("From").fill("2001-01-01");
  await sees(page.locator(".tiles"), "0.0081");
  assert.ok((await page.locator(".bar").count()) <= 92);
  const download = page.waitForEvent("download");
  await link(page, "Download CSV").click();
  const csv = readFileSync(await (await download).path(), "utf8");
  assert.match(csv, /^\ufeffday,user,.*\r\n[\d-]+,"ann","main","'007",1,1200,300,,,0.0081,false\r\n$/);

  await page.getByLabel("Until").fill("2001-01-31");
  await sees(page, "No model calls in this period");
  await page.getByLabel("Until").fill("2000-01-31");
  await sees(page, "Choose a first day");
});
