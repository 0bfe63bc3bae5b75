import type { IncomingMessage } from "node:http";
import { Lines } from "./lines.js";

export function mediaTypeOf({ headers }: IncomingMessage): string | undefined {
  return headers["content-type"]?.split(";")[0]?.trim().toLowerCase();
}

/** A whole body, or `undefined` as soon as it passes the limit. The rest is then read and thrown away. */
export function readBody(stream: IncomingMessage, maxBytes: number): Promise<Buffer | undefined> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    stream.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= maxBytes) chunks.push(chunk);
      else resolve(undefined);
    });
    stream.on("end", () => resolve(Buffer.concat(chunks))).on("error", reject);
  });
}

/** Gives the data of each server-sent event. It rejects if one passes the limit, or the stream is cut. */
export async function readEvents(
  stream: IncomingMessage,
  maxBytes: number,
  onData: (data: string) => void,
): Promise<void> {
  let data = "";
  const tooLong = () => stream.destroy(new Error(`an event passes the limit of ${maxBytes} bytes`));
  const lines = new Lines(maxBytes, {
    tooLong,
    line(bytes) {
      const line = bytes.toString();
      if (line.startsWith("data:")) data += `${line.slice("data:".length)}\n`;
      if (data.length > maxBytes) tooLong();
      else if (line === "" || line === "\r") {
        onData(data);
        data = "";
      }
    },
  });
  for await (const chunk of stream) lines.push(chunk);
}
