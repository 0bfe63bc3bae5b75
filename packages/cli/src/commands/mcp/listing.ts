import type { Listing } from "@sprag/mcp";
import type { LoadedPolicy } from "@sprag/policy";
import { InvalidArgumentError, Option } from "commander";
import { countText } from "../../output/layout.js";

/** `--timeout`, for a command that asks servers for their tools. */
export function timeoutOption(): Option {
  return new Option("--timeout <seconds>", "how long each server may take to list its tools")
    .default(30)
    .argParser((text) => {
      if (!/^[1-9]\d{0,3}$/.test(text)) throw new InvalidArgumentError("Give a whole number of seconds.");
      return Number(text);
    });
}

/** Servers run in process groups of their own, which Ctrl-C does not reach. They are ended when this process exits. */
export async function endingServers<T>(work: () => Promise<T>): Promise<T> {
  const exit = () => process.exit(130);
  process.on("SIGINT", exit).on("SIGTERM", exit);
  try {
    return await work();
  } finally {
    process.off("SIGINT", exit).off("SIGTERM", exit);
  }
}

/** What a policy makes of one server's tools. */
export interface Coverage {
  readonly server: string;
  readonly failure?: string;
  readonly unmapped?: readonly string[];
  readonly denied?: readonly string[];
}

export function coverageOf(
  policy: Pick<LoadedPolicy, "survey">,
  { server, tools, failure }: Listing,
): Coverage {
  const names = tools?.map(({ name }) => name);
  return names ? { server, ...policy.survey(names, server) } : { server, failure };
}

/** The lines that tell a person which tools have no mapping, and why that matters. */
export function describeCoverage(all: readonly Coverage[]): string[] {
  const lines = all.flatMap(({ server, failure, unmapped = [], denied = [] }) => [
    ...(failure === undefined ? [] : [`${server}: its tools were not listed. ${failure}`]),
    ...(unmapped.length > 0
      ? [`${server}: no mapping for ${countText(unmapped.length, "tool")}: ${unmapped.join(", ")}`]
      : []),
    ...(denied.length > 0 ? [`${server}: always denied: ${denied.join(", ")}`] : []),
  ]);
  if (!all.some(({ unmapped }) => unmapped?.length)) return lines;
  return [
    ...lines,
    "A tool with no mapping has no target, so a denial cannot follow it as far. Map it under tools in the policy.",
  ];
}
