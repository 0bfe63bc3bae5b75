import { didYouMean } from "@sprag/core";
import { blueprintOf } from "@sprag/effects";
import type { ToolTable } from "@sprag/kernel";
import type { AnyEffect, Mapping } from "../toolbox/toolbox.js";
import type { FileData, TestCall } from "./schema.js";
import type { Flaw } from "./source.js";

interface Known {
  readonly types: readonly string[];
  readonly declared: readonly AnyEffect[];
  readonly mappings: ToolTable<Mapping>;
}

/** Keys of a test's calls that would be ignored, so that the test would not show what it seems to. */
export function testFlaws(data: FileData, { types, declared, mappings }: Known): Flaw[] {
  const mayHaveOrigins = data.origins !== undefined || data.extends !== undefined;
  return (data.tests ?? []).flatMap(({ calls }, test) =>
    calls.flatMap((call, index): Flaw[] => {
      const path = ["tests", test, "calls", index];
      if ((call.tool === undefined) === (call.effect === undefined))
        return [{ path, message: "needs either tool, with args, or effect, with params." }];
      const type = call.effect ?? mappings.get(call.tool ?? "", call.server)?.type ?? `mcp.${call.tool}`;
      if (call.effect !== undefined && !types.includes(type) && !type.startsWith("mcp.")) {
        const message = `names the unknown effect "${type}".${didYouMean(type, types)}`;
        return [{ path: [...path, "effect"], message }];
      }
      const blueprint = blueprintOf(declared.find((effect) => effect.type === type));
      const inCode = !blueprint && types.includes(type);
      const needs: [key: keyof TestCall, holds: boolean, needed: string][] = [
        ["args", call.tool !== undefined, "tool"],
        ["params", call.effect !== undefined, "effect"],
        ["target", inCode, "an effect that is defined in code"],
        ["before", inCode || Boolean(blueprint?.read), "an effect that has a read"],
        ["outcome", call.expect === "allow", "expect: allow"],
        [
          "result",
          call.expect === "allow" && (mayHaveOrigins || mappings.get(call.tool ?? "")?.cost !== undefined),
          "expect: allow, and a tool that has a cost or a policy that has origins",
        ],
        ["answer", call.expect === "ask", "expect: ask"],
        ["as", call.answer !== undefined && call.answer !== "withdraw", "an owner's answer"],
        ["answerAfter", call.answer !== undefined, "answer"],
        ["refused", call.answer !== undefined, "answer"],
      ];
      return needs
        .filter(([key, holds]) => call[key] !== undefined && !holds)
        .map(([key, , needed]) => ({ path: [...path, key], message: `goes only with ${needed}.` }));
    }),
  );
}
