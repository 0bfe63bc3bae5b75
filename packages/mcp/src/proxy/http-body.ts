import type { IncomingMessage } from "node:http";
import { Outline } from "./outline.js";

export function mediaTypeOf({ headers }: IncomingMessage): string | undefined {
  return headers["content-type"]?.split(";")[0]?.trim().toLowerCase();
}

/** A whole body, or only the outline of one that passes the limit. The rest of that is read and thrown away. */
export function readBody(stream: IncomingMessage, maxBytes: number): Promise<Buffer | Outline> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    let outline: Outline | undefined;
    stream.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > maxBytes) outline ??= new Outline(chunks.splice(0));
      (outline ?? chunks).push(chunk);
      if (outline?.isOver) resolve(outline);
    });
    stream.on("end", () => resolve(outline ?? Buffer.concat(chunks))).on("error", reject);
  });
}
