// A Chat Completions server that gives the replies that a test has queued.

import { once } from "node:events";
import { createServer } from "node:http";

export const call = (name, args) => ({ call: { name, arguments: JSON.stringify(args) } });
export const thinking = (text) => ({ thinking: text });
/** The reply ends at the limit on output. */
export const CUT = {};
/** Long enough that hooks which hold back the end of a text let its start through. */
export const OPENING = `The first half. ${"More words follow. ".repeat(20)}\n\n`;

/** A place in a reply where the model stops until `open` is called. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

export async function startModel() {
  const replies = [];
  const requests = [];
  const strays = [];
  let calls = 0;

  const server = createServer(async (request, response) => {
    if (request.url !== "/v1/chat/completions") {
      strays.push(request.url);
      return response.writeHead(404).end();
    }
    const body = Buffer.concat(await request.toArray());
    requests.push(JSON.parse(body));
    const pieces = replies.shift() ?? [{ status: 400, message: "the test queued no reply" }];
    const { status, message, headers } = pieces[0];
    if (status) {
      return response
        .writeHead(status, { "Content-Type": "application/json", ...headers })
        .end(JSON.stringify({ error: { message } }));
    }

    response.writeHead(200, { "Content-Type": "text/event-stream" });
    const send = (chunk) => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
    const delta = (delta) => send({ choices: [{ index: 0, delta }] });
    for (const [index, piece] of pieces.entries()) {
      if (typeof piece === "string") delta({ content: piece });
      else if (piece.thinking) delta({ reasoning_content: piece.thinking });
      else if (piece.call)
        delta({ tool_calls: [{ index, id: `call_${calls++}`, type: "function", function: piece.call }] });
      else await piece.opened;
    }
    const finish_reason = pieces.includes(CUT) ? "length" : pieces.some((piece) => piece.call) ? "tool_calls" : "stop";
    send({ choices: [{ index: 0, delta: {}, finish_reason }] });
    send({ choices: [], usage: { prompt_tokens: 1200, completion_tokens: 300 } });
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    /** The addresses of requests that were not for a reply. */
    strays,
    /** Queues one reply: texts, `thinking`, `call`, `gate` and `CUT`; or `{ status, message, headers }`. */
    reply: (...pieces) => void replies.push(pieces),
    stop: () => server.close().closeAllConnections(),
  };
}
