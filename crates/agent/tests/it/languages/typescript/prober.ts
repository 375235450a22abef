import { channel, config, defineEvent, definePoint, host, tool } from "tenon-sdk";

definePoint("draft");
defineEvent("probed");
channel("news");

const parameters = { type: "object", properties: { calls: { type: "array" } } } as const;
tool("probe", "Makes calls.", parameters, config({ options: {} }).options, async ({ calls }) => {
  const results = [];
  for (const [method, params] of calls) {
    results.push(await (host as any)[method](params).catch((error: Error) => error.message));
  }
  return results;
});
