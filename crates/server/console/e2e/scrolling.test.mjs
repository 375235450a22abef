import { gate } from "./support/model.mjs";
import { assert, button, link, say, scene, sees } from "./support/scene.mjs";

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

scene("a long chat keeps its reading position", {}, async ({ page, tenon, model }) => {
  const ask = (run) => {
    model.reply(`Answer ${run}.`);
    return tenon.say("long", `Question ${run}?`);
  };
  for (let run = 0; run < 110; run++) await ask(run);
  await page.goto("/chat/long");
  await sees(page, "Answer 109.");
  await atEnd(page);
  await page.mouse.move(700, 300);
  await page.mouse.wheel(0, -100_000);
  await page.waitForFunction(() => document.querySelector(".chat-scroll").scrollTop === 0);
  const { y } = await page.getByText("Question 11?").boundingBox();
  const isInPlace = () =>
    page.waitForFunction((y) => {
      const read = [...document.querySelectorAll(".bubble")].find((bubble) => bubble.textContent === "Question 11?");
      return read && Math.abs(read.getBoundingClientRect().y - y) < 3;
    }, y);

  for (const run of [110, 111, 112]) await ask(run);
  await sees(page, "Answer 112.");
  await isInPlace();
  await button(page, "Show earlier messages").click();
  await sees(page.locator(".user"), "Question 0?");
  await isInPlace();
  await link(page, "Timeline").click();
  await link(page, "Chat").click();
  await isInPlace();
  await page.reload();
  await isInPlace();

  await button(page, "Go to the latest message").click();
  await atEnd(page);
  await page.reload();
  await sees(page, "Answer 112.");
  await atEnd(page);
});
