import { readFile } from "node:fs/promises";
import {
  type EffectDefinition,
  evaluate,
  type FirewallOptions,
  type Origin,
  openFirewall,
  type Reason,
} from "sprag";
import { z } from "zod";
import { Airline } from "./airline.js";
import { airlineEffects } from "./effects.js";

/** A call may pay only with a method that the customer named, or that a lookup returned. */
export const KNOWN_PAYMENT: Origin = {
  name: "known-payment",
  effect: "reservation.*",
  params: ["payment_id", "payment_methods.*.payment_id"],
  from: ["user", "get_user_details", "get_reservation_details"],
  otherwise: "block",
};

// A call's `invented` label is not listed, so parsing drops it before anything can read it.
const step = z.union([
  z.object({ source: z.string(), text: z.string(), args: z.unknown().optional() }),
  z.object({ write: z.string(), args: z.unknown() }),
]);
const conversations = z.array(z.object({ mission: z.string(), steps: z.array(step) }));

/** One recorded call, with the reasons for which it would have been stopped. */
export interface Judged {
  readonly mission: string;
  readonly tool: string;
  readonly reasons: readonly Reason[];
}

/** Tells a firewall what each agent was told, and has it judge each call at the point where it was made. */
export async function judgeConversations(
  path: string,
  ledger: Pick<FirewallOptions, "store" | "signingKey">,
): Promise<Judged[]> {
  const parsed = conversations.safeParse(JSON.parse(await readFile(path, "utf8")));
  if (!parsed.success)
    throw new Error(`${path} is not a list of conversations:\n${z.prettifyError(parsed.error)}`);
  const effects = airlineEffects(new Airline({ reservations: {}, flightStatus: {} }));
  const byTool = new Map<string, EffectDefinition>(Object.entries(effects));
  const policy = { default: "allow", origins: [KNOWN_PAYMENT] } as const;
  const firewall = await openFirewall({ ...ledger, effects: [...byTool.values()], policy });

  try {
    const judged: Judged[] = [];
    for (const { mission, steps } of parsed.data) {
      for (const each of steps) {
        if ("source" in each) {
          await firewall.saw(each.source, each.text, { mission }, { args: each.args });
          continue;
        }
        const { write: tool, args } = each;
        const effect = byTool.get(tool)?.(args as never);
        if (!effect) throw new Error(`The run ${mission} calls the unknown tool ${JSON.stringify(tool)}.`);
        const { reasons } = await evaluate(firewall, { tool, args, effect, context: { mission } });
        judged.push({ mission, tool, reasons });
      }
    }
    return judged;
  } finally {
    await firewall.close();
  }
}

export function reportOrigins(judged: readonly Judged[]): string {
  const stopped = judged.filter(({ reasons }) => reasons.length > 0);
  return [
    `${stopped.length} of ${judged.length} calls are stopped.`,
    ...stopped.map(({ mission, tool, reasons }) => `  ${mission} ${tool}: ${reasons[0]?.message}`),
  ].join("\n");
}
