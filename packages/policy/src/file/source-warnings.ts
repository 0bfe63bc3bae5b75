import type { ASTNode } from "@marcbachmann/cel-js";
import { didYouMean, type JsonPath, matchesType } from "@sprag/core";
import { blueprintOf } from "@sprag/effects";
import { toolPatternsOf, USER } from "@sprag/kernel";
import { z } from "zod";
import { nodesOf } from "../cel/expression.js";
import type { PolicyFile } from "./compiled.js";
import { selected } from "./selection.js";
import type { Flaw } from "./source.js";

/** What Sprag's own hosts record, besides tools: a hook's prompts, and the proxy's resources. */
const OF_HOSTS = [USER, "agent", "resources/read"];

/** The sources that nothing is known to supply, and the params of `origins` that no call can have. */
export function sourceWarnings(file: PolicyFile): Flaw[] {
  const { origins = [], rules = [] } = file.data;
  const tools = [...file.mappings.keys(), ...file.pass.filter((key) => !key.startsWith("!")), ...OF_HOSTS];
  const unsupplied = (name: string, path: JsonPath, at?: number): Flaw[] => {
    if (tools.some((key) => overlap(key, name))) return [];
    const advice =
      didYouMean(name, tools) || " List the tool under pass or tools, or record it with firewall.saw.";
    return [
      {
        path,
        at,
        message: `names the source "${name}", which no tool of this policy or host supplies.${advice}`,
      },
    ];
  };
  return [
    ...origins.flatMap((entry, index) => [
      ...entry.from.flatMap((name, place) => unsupplied(name, ["origins", index, "from", place])),
      ...entry.params.flatMap((param, place): Flaw[] => {
        const mayHave = selected(file, entry).some(
          (effect) => typeof effect === "string" || hasPath(blueprintOf(effect)?.params, param.split(".")),
        );
        const message = `checks nothing: its effects have no param "${param}", and an absent param passes.`;
        return mayHave ? [] : [{ path: ["origins", index, "params", place], message }];
      }),
    ]),
    ...rules.flatMap((_, index) => {
      const path = ["rules", index, "when"];
      const when = file.compiler.expressionAt(path);
      return (when ? nodesOf(when.ast) : []).flatMap((node) => {
        const name = soughtInSeen(node);
        return name === undefined ? [] : unsupplied(name, path, node.start);
      });
    }),
  ];
}

/** The name in `"name" in seen`. */
function soughtInSeen(node: ASTNode): string | undefined {
  if (node.op !== "in") return undefined;
  const [item, list] = node.args;
  return item.op === "value" && list.op === "id" && list.args === "seen" ? String(item.args) : undefined;
}

/** Whether two keys, each `tool`, `server/tool` or a glob, may name the same tool. */
function overlap(left: string, right: string): boolean {
  const meet = (one = "*", other = "*") => matchesType(one, other) || matchesType(other, one);
  return toolPatternsOf(left).some((one) =>
    toolPatternsOf(right).some((other) => meet(one.tool, other.tool) && meet(one.server, other.server)),
  );
}

/** It is false only where the schema shows that nothing can lie at the path. */
function hasPath(schema: unknown, path: readonly string[]): boolean {
  const [step, ...rest] = path;
  if (step === undefined) return true;
  if (schema instanceof z.ZodOptional) return hasPath(schema.unwrap(), path);
  if (schema instanceof z.ZodArray) return hasPath(schema.element, /^(\*|\d+)$/.test(step) ? rest : path);
  if (schema instanceof z.ZodString || schema instanceof z.ZodNumber)
    return path.every((left) => left === "*");
  if (!(schema instanceof z.ZodObject)) return true;
  return Object.entries(schema.shape).some(
    ([key, inner]) => (step === "*" || step === key) && hasPath(inner, rest),
  );
}
