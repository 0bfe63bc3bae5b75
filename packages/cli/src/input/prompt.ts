import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

/** Gives the next line that a person types, or nothing once the input has ended. */
export type Ask = (question: string) => Promise<string | undefined>;

/** Long enough to read what a terminal has kept. */
const TYPED_AHEAD_MS = 50;

/** Asks on standard input. At a terminal, a line that was typed or pasted before its question is no answer to it. */
export function openPrompt(): { ask: Ask; close(): void } {
  const { isTTY } = process.stdin;
  const lines: string[] = [];
  let isOpen = true;
  let wake = () => {};
  const input = createInterface({ input: process.stdin, terminal: false })
    .on("line", (line) => {
      lines.push(line);
      wake();
    })
    .on("close", () => {
      isOpen = false;
      wake();
    });

  async function ask(question: string): Promise<string | undefined> {
    if (isTTY) {
      await setTimeout(TYPED_AHEAD_MS);
      lines.length = 0;
    }
    process.stdout.write(question);
    if (isOpen && lines.length === 0) await new Promise<void>((resolve) => (wake = resolve));
    const line = lines.shift();
    if (line === undefined || !isTTY) process.stdout.write("\n");
    return line?.trim();
  }
  return { ask, close: () => input.close() };
}
