import type { ErasedCounts } from "@sprag/core";
import type { ErasureResult, LeftRecord } from "@sprag/firewall";
import { countText } from "./layout.js";

const inWords = (name: string) => name.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);

/** `3 attempts, 1 deferred call`, or `nothing`. */
export function countsText(counts: ErasedCounts): string {
  const some = Object.entries(counts).filter(([, count]) => count > 0);
  return some.map(([kinds, count]) => countText(count, inWords(kinds.slice(0, -1)))).join(", ") || "nothing";
}

const leftText = ({ kind, id, mission, why }: LeftRecord) =>
  `  ${inWords(kind)} ${id}${mission && `, in ${mission}`}: ${why}`;

/** `verb` starts the first line, as in `Would leave`. */
export function leftLines(verb: string, { left, leftCount }: ErasureResult): string[] {
  if (leftCount === 0) return [];
  const more = leftCount > left.length ? [`  and ${leftCount - left.length} more`] : [];
  return [`${verb} ${countText(leftCount, "record")}:`, ...left.map(leftText), ...more];
}
