import { gate } from "./support/model.mjs";
import { assert, button, say, scene, sees } from "./support/scene.mjs";

const atEnd = (page) =>
  page.waitForFunction(() => {
    const { scrollHeight, scrollTop, clientHeight } = document.querySelector(".chat-scroll");
    return scrollHeight - scrollTop - clientHeight < 2;
  });

scene("a long chat follows its answer, unless the reader has scrolled up", {}, async ({ page, tenon, model }) => {
  for (let run = 0; run < 110; run++) {
    model.reply(`Answer ${run}.`);
    await tenon.say("long", `Question ${run}?`);
  }
  await page.goto("/chat/long");
  await sees(page, "Answer 109.");
  await atEnd(page);

  const [pause, lines] = [gate(), Array(200).fill("A line.\n\n")];
  model.reply(...lines, pause, ...lines, "The end.");
  await say(page, "More.");
  await page.getByText("A line.").nth(150).waitFor();
  await atEnd(page);

  await page.mouse.move(700, 300);
  await page.mouse.wheel(0, -600);
  await button(page, "Go to the latest message").waitFor();
  pause.open();
  await sees(page, "The end.");
  assert.ok((await page.getByText("The end.").boundingBox()).y > 2000);
  await button(page, "Go to the latest message").click();
  await atEnd(page);

  assert.equal(await page.locator(".user", { hasText: "Question 0?" }).count(), 0);
  await button(page, "Show earlier messages").click();
  await sees(page.locator(".user"), "Question 0?");
});
