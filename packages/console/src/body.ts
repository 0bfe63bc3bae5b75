import { errorText, freezeJson, SpragError } from "@sprag/core";
import type { z } from "zod";
import { Refusal } from "./refusal.js";

const MAX_BODY_BYTES = 65_536;

function checkSize(bytes: number): void {
  if (bytes > MAX_BODY_BYTES)
    throw new Refusal(413, "body_too_large", `A body may have at most ${MAX_BODY_BYTES} bytes.`);
}

/** Refuses by the declared length. The body is left unopened, so that the server can drain it and the sender hears why. */
export function checkLength({ headers }: Request): void {
  checkSize(Number(headers.get("content-length")));
}

// Not hono's bodyLimit: it copies a chunked request, which fails on the requests that Node's adapter makes.
async function textOf({ body }: Request): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  // Cancelling would close the connection before the refusal is sent.
  for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
    bytes += chunk.length;
    checkSize(bytes);
    chunks.push(chunk);
  }
  return new Blob(chunks).text();
}

/** A request's JSON, in the shape that its route takes. */
export async function bodyOf<Body>(
  { req }: { req: { raw: Request } },
  shape: z.ZodType<Body>,
): Promise<Body> {
  // No other site's form can send this type, so a cookie alone never answers.
  if (!/^application\/json\s*(?:;|$)/i.test(req.raw.headers.get("content-type") ?? ""))
    throw new Refusal(415, "not_json", "Send the body as application/json.");
  const text = await textOf(req.raw);
  let json: unknown;
  try {
    json = freezeJson(JSON.parse(text));
  } catch (error) {
    throw new Refusal(400, "not_json", `The body cannot be read: ${errorText(error)}`);
  }
  const { data, error } = shape.safeParse(json);
  if (!error) return data;
  const problems = error.issues.map(({ path, message }) => `${path.join(".") || "The body"}: ${message}.`);
  throw new SpragError("invalid_argument", problems.join(" "));
}
