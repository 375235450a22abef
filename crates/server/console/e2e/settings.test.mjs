import { assert, button, gone, scene, sees } from "./support/scene.mjs";
import { BOARD } from "./support/tenon.mjs";

const field = (page, name) => page.getByLabel(name, { exact: true });
const config = (tenon) => tenon.read("home/config.toml");

async function save(page, answer = "Saved. New runs") {
  await button(page, "Save and reload").click();
  await sees(page, answer);
}

const RULES = `[ext.permissions]
deny = [
  # the keys
  "read_file(**/.env)",  # since March
  "bash(*password=*)",
]
`;

scene("a rule is added in the form, and its list keeps its comments", { config: RULES }, async ({ page, tenon }) => {
  const before = config(tenon);
  await page.goto("/extensions/permissions");
  assert.equal(await field(page, "deny").inputValue(), "read_file(**/.env)\nbash(*password=*)");
  await field(page, "deny").press("Control+End");
  await field(page, "deny").pressSequentially("\n\nbash(git clean*)");
  await field(page, "read_only").selectOption("Yes");
  await save(page);
  const end = '  "bash(*password=*)",\n';
  assert.equal(config(tenon), before.replace(`${end}]\n`, `${end}  "bash(git clean*)",\n]\nread_only = true\n`));
});

const SERVERS = `[ext.mcp.servers.notes] # ours
enabled = false
command = "notes"
args = ["--read-token", "first-secret", "--admin-token", "second-secret"]
timeout = "10s" # it is slow
env.MODE = "a"

[ext.mcp.servers.mail]
enabled = false
command = "mail"
`;

scene("one time-out changes alone, and moved secrets stay their own", { config: SERVERS }, async ({ page, tenon }) => {
  const before = config(tenon);
  await page.goto("/extensions/mcp");
  const notes = page.getByRole("group", { name: "notes", exact: true });
  await field(notes, "MODE").clear();
  await field(notes, "MODE").fill("a");
  await field(notes, "timeout").fill("30s");
  await save(page);
  assert.equal(config(tenon), before.replace('"10s"', '"30s"'));

  const shown = await field(notes, "args").inputValue();
  assert.doesNotMatch(shown, /secret/);
  const args = shown.split("\n");
  await field(notes, "args").fill([...args.slice(2), "-v", ...args.slice(0, 2)].join("\n"));
  await save(page);
  assert.match(config(tenon), /\["--admin-token", "second-secret", "-v", "--read-token", "first-secret"\]/);
});

scene("a stale save is refused, and erases nothing", { config: RULES }, async ({ page, tenon }) => {
  await page.goto("/extensions/permissions");
  await field(page, "ask").fill("bash(mine)");
  await tenon.api("PATCH", "/api/extensions/permissions", { settings: { deny: ["bash(theirs)"] } });
  const refused = page.waitForResponse((response) => response.request().method() === "PATCH");
  await save(page, "Someone has changed these settings");
  assert.equal((await refused).status(), 409);
  assert.equal(await field(page, "ask").inputValue(), "bash(mine)");
  assert.doesNotMatch(config(tenon), /mine/);

  await button(page, "Discard changes").click();
  await field(page, "ask").fill("bash(mine)");
  await save(page);
  assert.match(config(tenon), /theirs.*mine/s);
});

scene(
  "settings that no run will use are not said to be in use",
  { config: "[ext.stall]\nenabled = false", files: { "work/.tenon/config.toml": "[ext.retry]\nattempts = 2" } },
  async ({ page, tenon }) => {
    await tenon.command("trust");
    await tenon.api("POST", "/api/reload");
    for (const [name, key, why] of [
      ["stall", "stop_after", "The extension is off"],
      ["retry", /^attempts/, "runs use its values: attempts"],
    ]) {
      await page.goto(`/extensions/${name}`);
      await page.getByLabel(key).fill("9");
      await save(page, "Saved.");
      await sees(page, why);
      await gone(page.getByText("New runs use"));
    }
  },
);

scene("a script's defaults give it a form", { extensions: BOARD }, async ({ page, tenon }) => {
  await page.goto("/extensions/board");
  await field(page, "most").fill("3");
  await save(page);
  assert.match(config(tenon), /\[ext\.board\]\nmost = 3\n/);
});

scene("a limit is a number or a table", { config: "[ext.budget]\nper_run = 2.0 # each" }, async ({ page, tenon }) => {
  await page.goto("/extensions/budget");
  const limit = (name, key) => field(page.getByRole("group", { name }), key);
  assert.equal(await limit("per_run", "money").inputValue(), "2");
  await limit("per_day", "calls").fill("many");
  await save(page, "per_day.calls");
  await limit("per_day", "calls").fill("５０");
  await limit("per_user", "money").pressSequentially("1.05");
  await save(page);
  assert.match(config(tenon), /per_run = 2.0 # each\nper_day = { calls = 50 }\nper_user = { money = 1.05 }/);
});

scene("each hint in a form has a Chinese text", {}, async ({ tenon }) => {
  const untranslated = ({ properties = {}, additionalProperties }, path) =>
    Object.entries({ ...properties, "*": additionalProperties || {} }).flatMap(([key, field]) => [
      ...(field.description && !field["x-zh"] ? [`${path}.${key}`] : []),
      ...(field.properties || field.additionalProperties ? untranslated(field, `${path}.${key}`) : []),
    ]);
  const found = [];
  for (const { name } of (await tenon.api("GET", "/api/extensions")).extensions) {
    const { schema } = await tenon.api("GET", `/api/extensions/${name}`);
    found.push(...untranslated(schema ?? {}, name));
  }
  assert.deepEqual(found, []);
});
