import type { ASTNode } from "@marcbachmann/cel-js";
import { didYouMean, type JsonPath, matchesType } from "@sprag/core";
import { toolPatternsOf, USER } from "@sprag/kernel";
import { nodesOf } from "../cel/expression.js";
import type { PolicyFile } from "./compiled.js";
import { idleOriginParams } from "./origin-params.js";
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
    ...origins.flatMap(({ from }, index) =>
      from.flatMap((name, place) => unsupplied(name, ["origins", index, "from", place])),
    ),
    ...idleOriginParams(file, origins, false),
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
