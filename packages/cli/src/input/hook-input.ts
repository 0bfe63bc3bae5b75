// A hook that runs out of memory gives no answer, and an agent may then run the tool. So its input is measured before it is parsed.
import type { HookEvent } from "@sprag/adapters/hooks/host";
import { isObject, SpragError } from "@sprag/core";

const MAX_BYTES = 16 * 1024 * 1024;
/** A small value takes far more memory than its text. */
const MAX_VALUES = 200_000;

const [QUOTE, BACKSLASH, COMMA, BRACKET, BRACE] = Buffer.from('"\\,[{');

/** @throws SpragError `invalid_argument` for input that is too large, or is not a hook's. */
export async function readHookInput(stream: AsyncIterable<Buffer>): Promise<HookEvent> {
  const refuse = (problem: string) => new SpragError("invalid_argument", `The hook's input ${problem}`);
  const chunks: Buffer[] = [];
  let size = 0;
  // It is read to its end, since a host may take a closed pipe for a hook that has failed.
  for await (const chunk of stream) {
    size += chunk.length;
    if (size <= MAX_BYTES) chunks.push(chunk);
  }
  if (size > MAX_BYTES) throw refuse("passes the limit of 16 MiB. Send less at once.");
  const bytes = Buffer.concat(chunks);
  if (countValues(bytes) > MAX_VALUES) throw refuse("has more than 200,000 values. Send less at once.");

  const input: unknown = JSON.parse(new TextDecoder().decode(bytes));
  if (!isObject(input) || typeof input.hook_event_name !== "string")
    throw refuse("has no hook_event_name. Give this command to a coding agent as a hook.");
  return input as unknown as HookEvent;
}

/** Each value but the outermost follows a comma or an opening bracket. */
function countValues(json: Buffer): number {
  let count = 0;
  let inString = false;
  for (let index = 0; index < json.length; index++) {
    const byte = json[index];
    if (byte === QUOTE) inString = !inString;
    else if (byte === BACKSLASH) index++;
    else if (!inString && (byte === COMMA || byte === BRACKET || byte === BRACE)) count++;
  }
  return count;
}
