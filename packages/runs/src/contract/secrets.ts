import type { Content } from "../resources/resource.js";
import { breather } from "../system/disk.js";

/** Every repetition is bounded, so that a scan is linear and no match is longer than `OVERLAP`. */
const SHAPES: Readonly<Record<string, RegExp>> = {
  "a private key": /-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----[\w\s+/=\\]{0,200}/g,
  "an AWS access key": /(?:AKIA|ASIA)[A-Z0-9]{16}\b/g,
  "a GitHub token": /gh[pousr]_[A-Za-z0-9]{36,255}|github_pat_\w{22,255}/g,
  "a GitLab token": /glpat-[\w-]{20,255}/g,
  "an npm token": /npm_[A-Za-z0-9]{36}\b/g,
  "a Slack token": /xox[abeprs]-\d[A-Za-z0-9-]{9,255}/g,
  "a Stripe key": /[sr]k_live_[A-Za-z0-9]{16,255}/g,
  "a Google API key": /AIza[\w-]{35}(?![\w-])/g,
  "a model provider's API key":
    /(?:\b|(?<=\\[nrt]))sk-(?:(?:ant|proj|svcacct)-[\w-]{20,255}|[A-Za-z0-9]{32,255})/g,
  "a password in a URL": /(?<=[a-z]):\/\/[^\s:/@"']{1,100}:[^\s/@"'$<{]{8,200}@/g,
  "an assigned secret":
    /(?:SECRET|TOKEN|PASSWORD|API_KEY|ACCESS_KEY)[A-Z_]{0,20}(?:\\?["'])? ?[=:] ?(?:\\?["'])?(?=[A-Za-z+/_-]{0,60}\d)[\w+/-]{20,255}/g,
};

const breathe = breather();
const OVERLAP = 1024;
const MAX_FOUND = 1000;
const KEY_BLOCK = /-----BEGIN [A-Z ]{0,30}PRIVATE KEY[\s\S]*?(?:-----END [A-Z ]{0,50}-----|$)/g;
/** A full line of a key, or its last. Code may only mention a key's header, and what follows that must stay in sight. */
const KEY_LINE = /[A-Za-z0-9+/=]{32,}|[A-Za-z0-9+/=]{1,31}(?=(?:\\[rn]|\W){1,30}END [A-Z ]{0,30}PRIVATE)/g;

export interface Secret {
  readonly kind: string;
  readonly line: number;
}

export function redact(text: string): string {
  return Object.values(SHAPES).reduce(
    (rest, shape) => rest.replace(shape, "[redacted]"),
    text.replace(KEY_BLOCK, (block) => block.replace(KEY_LINE, "[redacted]")),
  );
}

function lineBreaksIn(text: string, end: number): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at !== -1 && at < end; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/** The secrets in content of any size, by their own text, but for those in `known`. */
async function secretsIn(content: Content | undefined, known?: ReadonlyMap<string, Secret>) {
  const found = new Map<string, Secret>();
  let [text, line] = ["", 1];
  /** Takes the matches that start before `end`. The rest may be cut short, and wait for the next chunk. */
  function search(end: number): void {
    for (const [kind, shape] of Object.entries(SHAPES)) {
      for (const { 0: match, index } of text.matchAll(shape)) {
        if (index >= end || found.size >= MAX_FOUND) break;
        if (!found.has(match) && !known?.has(match))
          found.set(match, { kind, line: line + lineBreaksIn(text, index) });
      }
    }
    line += lineBreaksIn(text, end);
    text = text.slice(end);
  }
  for await (const chunk of content?.read() ?? []) {
    await breathe();
    if (text.length > OVERLAP) search(text.length - OVERLAP);
    // Without its zero bytes, UTF-16 reads as ASCII does.
    text += Buffer.from(chunk).toString("latin1").replaceAll("\0", "");
  }
  search(text.length);
  return found;
}

/** The secrets that `after` has and `before` had not. A run is not blamed for one that it found there. */
export async function newSecrets(before: Content | undefined, after: Content | undefined): Promise<Secret[]> {
  const found = await secretsIn(after);
  return [...(found.size > 0 && before ? await secretsIn(after, await secretsIn(before)) : found).values()];
}
