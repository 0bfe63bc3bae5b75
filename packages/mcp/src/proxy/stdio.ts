import type { Readable, Writable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { inspect, MAX_CLIENT_BYTES, tooLong } from "./inspect.js";
import { Lines } from "./lines.js";
import type { Packet } from "./message.js";
import { Relay, type RelayOptions } from "./relay.js";

/** How long requests may still take once the client has closed its end. */
const DRAIN_MS = 5000;

export interface Streams {
  readonly input: Readable;
  readonly output: Writable;
  /** Ends the server and the proxy. */
  readonly signal: AbortSignal;
}

/** Serves one client until it or the server ends. It gives 0 if the client left, and else the server's exit code. */
export async function serveStreams(
  options: RelayOptions,
  { input, output, signal }: Streams,
): Promise<number> {
  const write = (packet: Packet | undefined) => {
    if (packet && output.writable) output.write(`${packet.text}\n`);
  };
  const relay = new Relay(options, write);
  const lines = new Lines(MAX_CLIENT_BYTES, {
    tooLong: (outline) => write(tooLong(outline)),
    line(bytes) {
      if (bytes.length === 0 || (bytes.length === 1 && bytes[0] === 0x0d)) return;
      const inspected = inspect(bytes);
      write("refusal" in inspected ? inspected.refusal : relay.fromClient(inspected));
    },
  });

  let closedByUs = false;
  const close = () => {
    closedByUs = true;
    void relay.close();
  };
  input.on("data", (chunk) => lines.push(chunk)).on("error", close);
  input.on("end", () => {
    lines.end();
    void Promise.race([relay.drained(), setTimeout(DRAIN_MS, undefined, { ref: false })]).then(close);
  });
  output.on("error", close);
  signal.addEventListener("abort", close);
  if (signal.aborted) close();

  const { text, code } = await relay.ended;
  input.destroy();
  options.log(text);
  // A server that the proxy had to signal has not failed.
  return closedByUs && code > 128 ? 0 : code;
}
