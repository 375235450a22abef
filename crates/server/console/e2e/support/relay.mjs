import { once } from "node:events";
import { connect, createServer } from "node:net";

/** A network between the browser and the test's server, which the test can cut and mend. */
export async function startRelay(url) {
  const sockets = new Set();
  let isCut = false;
  const server = createServer((near) => {
    if (isCut) return near.destroy();
    const far = connect(new URL(url).port, "127.0.0.1");
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from
        .on("error", () => to.destroy())
        .on("close", () => sockets.delete(from))
        .pipe(to);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  function cut() {
    isCut = true;
    sockets.forEach((socket) => socket.destroy());
  }
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    cut,
    mend: () => (isCut = false),
    stop() {
      cut();
      server.close();
    },
  };
}
