import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";

/** A loopback relay to a test server that counts what clients send, and can go silent or lose one message. */
export async function startRelay(target) {
  const sockets = new Set();
  let cut: { text: string; lost: string } | undefined;
  let stall: { text: string; reached: () => void } | undefined;
  const server = createServer((client) => {
    const upstream = connect(Number(new URL(target).port), "127.0.0.1");
    let losing: string | undefined;
    for (const [socket, other] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(socket.setNoDelay());
      socket.on("error", () => {}).on("close", () => other.destroy());
    }
    client.on("data", (data) => {
      if (relay.silent) return;
      relay.messages++;
      if (losing === "request") return client.destroy();
      if (stall && data.includes(stall.text)) {
        client.removeAllListeners("data");
        return upstream.write(data.subarray(0, data.indexOf(stall.text)), stall.reached);
      }
      upstream.write(data);
      if (losing === "reply") upstream.removeAllListeners("data").once("data", () => client.destroy());
      if (cut && data.includes(cut.text)) [losing, cut] = [cut.lost, undefined];
    });
    upstream.on("data", (data) => relay.silent || client.write(data));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const relay = {
    url: Object.assign(new URL(target), { port: server.address().port }).href,
    messages: 0,
    silent: false,
    /** Passes on a client's bytes up to `text` and no more, and resolves when that has happened. */
    stallAt: (text) =>
      new Promise((reached) => {
        stall = { text, reached };
      }),
    /** Loses the `request` or the `reply` of the message that follows the one with `text`. */
    cutAfter(text, lost) {
      cut = { text, lost };
    },
  };
  return relay;
}
