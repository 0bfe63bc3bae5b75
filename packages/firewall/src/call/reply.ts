import { type Classification, capture, formatPath, NotApplied, type Settlement } from "@sprag/core";
import type { Amounts, Scrubber } from "@sprag/effects";
import { checkAmounts } from "../holds/amounts.js";
import type { Reply, ToolTraits } from "./call.js";
import { safeText } from "./read-back.js";

/** How a tool ended, as its host tells it. */
export interface Report {
  readonly reply: Reply;
  readonly traits: ToolTraits;
  /** What the tool itself said that it used. */
  readonly spent?: Amounts;
  /** The tool ran with other arguments than those of the claim. */
  readonly inputDiffered?: true;
  /** Those arguments. */
  readonly ranWith?: unknown;
}

/** A tool's reply. All but `ref`, which the read needs as it is, has been scrubbed. */
export type Understood = Pick<Settlement, "result" | "error" | "ref"> & {
  readonly reply: Classification;
  /** Real use: what the tool itself reported, and otherwise what `cost` makes of its result. */
  readonly spent: Amounts | undefined;
  readonly warnings: readonly string[];
  /** The tool said where to look, and that could not be understood. */
  readonly lostRef: boolean;
};

const CLASSIFICATIONS: readonly unknown[] = ["ok", "not_applied", "error", "ended"];

/** Never throws: the tool has run, so whatever the host's functions do, the attempt must be settled. */
export function understand({ reply: given, traits, spent }: Report, scrubber: Scrubber): Understood {
  const threw = "error" in given;
  const warnings: string[] = [];
  function tried<T>(consequence: string, work: () => T): { value: T } | undefined {
    try {
      return { value: work() };
    } catch (error) {
      warnings.push(`${consequence}: ${safeText({ scrubber }, error)}`);
      return undefined;
    }
  }

  const classified = tried("The reply counts as an error, because classify failed", () => {
    const usual = !threw ? "ok" : given.error instanceof NotApplied ? "not_applied" : "error";
    const said = traits.classify?.(given) ?? usual;
    if (!CLASSIFICATIONS.includes(said))
      throw new TypeError(`it must return one of ${CLASSIFICATIONS.join(", ")}`);
    return said;
  });
  const reply = classified?.value ?? "error";
  if (threw) return { reply, error: safeText({ scrubber }, given.error), spent, warnings, lostRef: false };

  const { result } = given;
  const { json, gaps } = capture(result);
  const stored = result === undefined ? undefined : scrubber.json(json);
  const lost = gaps.filter(({ note }) => note !== undefined);
  if (lost.length > 0) {
    const places = lost.slice(0, 5).map(({ path, note }) => `${formatPath(["result", ...path])} is ${note}`);
    warnings.push(safeText({ scrubber }, `The result is stored in part: ${places.join(", ")}.`));
  }
  const ref = tried("The target was not read, because ref failed", () => {
    const id = reply === "ok" ? (traits.ref?.(result) ?? undefined) : undefined;
    if (id === undefined) return undefined;
    if (typeof id === "object" || String(id).length > 4096)
      throw new TypeError("it must return a short string or a number");
    return String(id).toWellFormed();
  });
  const cost = tried("The reservation stands, because cost failed", () =>
    traits.cost && reply !== "not_applied" ? checkAmounts("cost", traits.cost(result)) : undefined,
  );
  const used = cost?.value ? { ...cost.value, ...spent } : spent;
  return { reply, result: stored, ref: ref?.value, spent: used, warnings, lostRef: ref === undefined };
}
