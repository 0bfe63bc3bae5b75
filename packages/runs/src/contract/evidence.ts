import { clip } from "@sprag/core";
import type { RunFinding } from "../ledger/records.js";
import { redact } from "./secrets.js";

const MAX_FINDINGS = 50;
/** So that one cause with a thousand files leaves room for the others. */
const MAX_OF_A_KIND = 20;
const MAX_TEXT = 2000;
const MAX_PATH = 500;
/** Redaction looks this far past a cut, so that it sees the whole of a secret that the cut would split. */
const MARGIN = 64 * 1024;

function safeText(text: string, length: number): string {
  return clip(redact(text.slice(0, length + MARGIN).toWellFormed()), length);
}

export const safePath = (path: string): string => safeText(path, MAX_PATH);

/** Why a run is not promoted, bounded in size and redacted. */
export class Evidence {
  readonly #findings: RunFinding[] = [];
  #leftOut = 0;

  add({ code, check, message, resource, path, output }: RunFinding): void {
    const alike = this.#findings.filter((other) => other.code === code && other.check === check);
    if (alike.length >= MAX_OF_A_KIND || this.#findings.length >= MAX_FINDINGS - 1) {
      this.#leftOut++;
      return;
    }
    this.#findings.push({
      code,
      check,
      message: safeText(message, MAX_TEXT),
      ...(resource !== undefined && { resource }),
      ...(path && { path: safePath(path) }),
      ...(output && { output: redact(output).slice(-MAX_TEXT).toWellFormed() }),
    });
  }

  get isEmpty(): boolean {
    return this.#findings.length === 0;
  }

  get findings(): RunFinding[] {
    const more = {
      code: "more",
      check: "evidence",
      message: `${this.#leftOut} more findings are left out.`,
    } as const;
    return this.#leftOut > 0 ? [...this.#findings, more] : [...this.#findings];
  }
}
