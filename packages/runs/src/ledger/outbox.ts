import { clip, effectsOf, type Outcome, SpragError, toToolResult } from "@sprag/core";
import {
  type Firewall,
  type FullContext,
  fullContext,
  inspectCall,
  ledgerOf,
  partsOf,
  type ToolParts,
} from "@sprag/firewall";
import { outbox } from "@sprag/ledger";
import type { DeferredCall, RunDelivery, RunRecord } from "./records.js";

export function contextOf(scope: string, { mission, actor, facts }: RunRecord, key?: string): FullContext {
  return fullContext({ scope, mission, actor, facts, key });
}

/** Whether calling again could still change the outcome. */
function isDue(outcome: Outcome): boolean {
  if (outcome.status !== "blocked") return ["pending", "in_progress", "unknown"].includes(outcome.status);
  return outcome.decision === "REPLAN";
}

/** Validates deferred calls, and makes those of promoted runs. */
export class Outbox {
  readonly #tools = new Map<string, ToolParts>();

  /** @throws SpragError `invalid_argument` */
  constructor(
    private readonly firewall: Firewall,
    private readonly scope: string,
    tools: readonly object[],
  ) {
    for (const [index, tool] of tools.entries()) {
      const parts = partsOf(tool);
      if (parts?.firewall !== firewall)
        throw new SpragError("invalid_argument", `tools[${index}] is not a governed tool of this firewall.`);
      if ((this.#tools.get(parts.name) ?? parts) !== parts)
        throw new SpragError("invalid_argument", `Two tools are named ${parts.name}. Rename one.`);
      this.#tools.set(parts.name, parts);
    }
  }

  /** @throws SpragError `invalid_argument` or `secret_not_stored` for a call that could never be delivered. */
  validate(run: RunRecord, tool: object | string, args: unknown): DeferredCall {
    const parts = typeof tool === "string" ? this.#tools.get(tool) : partsOf(tool);
    if (!parts || this.#tools.get(parts.name) !== parts) {
      const name = typeof tool === "string" ? JSON.stringify(clip(tool, 200)) : parts?.name;
      const known = [...this.#tools.keys()].join(", ") || "none";
      throw new SpragError(
        "invalid_argument",
        `${name ?? "That"} is not among the tools that a run may defer. Those are: ${known}.`,
      );
    }
    const name = parts.name;
    const call = inspectCall(this.firewall, parts.callFor(args, contextOf(this.scope, run)));
    if (call.problems) {
      const problems = call.problems.map(({ message }) => message).join(" ");
      throw new SpragError("invalid_argument", `The call of ${name} cannot be deferred: ${problems}`);
    }
    if (call.local)
      throw new SpragError(
        "invalid_argument",
        `The call of ${name} changes only the ledger, so it cannot be deferred.`,
      );
    if (call.record.effect.secret) {
      throw new SpragError(
        "secret_not_stored",
        `The call of ${name} has secrets, which are not stored, so it cannot be deferred.`,
      );
    }
    const { args: kept, effect } = call.record;
    return {
      tool: name,
      args: kept,
      ...(args === null && { withoutArgs: false }),
      fingerprint: effect.fingerprint,
      targets: effectsOf(call.record).flatMap(({ targets }) => targets),
    };
  }

  /** Tries each call that is due once, in order. One whose tool this process lacks stays queued. */
  async deliver(run: RunRecord): Promise<void> {
    const { scope } = this;
    const ledger = ledgerOf(this.firewall);
    for (const { call, due } of await ledger.read(scope, (tx) => outbox.ofRun<RunDelivery>(tx, run.id))) {
      const parts = this.#tools.get(call.tool);
      if (!due || !parts) continue;
      const [delivery, stillDue] = await this.#make(run, call, parts);
      await ledger.write(scope, (tx) => outbox.save(tx, run, delivery, stillDue));
    }
  }

  async #make(run: RunRecord, queued: RunDelivery, parts: ToolParts): Promise<[RunDelivery, due: boolean]> {
    const { index, tool, args, withoutArgs, fingerprint, targets } = queued;
    const given = (withoutArgs ?? args === null) ? undefined : args;
    const call = parts.callFor(given, contextOf(this.scope, run, `${run.id}/${index}`));
    const inspected = inspectCall(this.firewall, call);
    if (inspected.problems || inspected.record.effect.fingerprint !== fingerprint) {
      const message = `The tool ${tool} no longer makes the effect that was promoted, so it was not called.`;
      return [{ ...queued, message }, true];
    }
    // Two runs that defer the same call mean it twice, so only the key may replay one.
    const outcome = await parts.run({ ...call, onRepeat: inspected.onRepeat === "ask" ? "ask" : "run" });
    const { status } = outcome;
    const delivery = {
      index,
      tool,
      args,
      withoutArgs,
      fingerprint,
      targets,
      status,
      ...("attemptId" in outcome && { attemptId: outcome.attemptId }),
      ...(status === "pending" && { requestId: outcome.request.id }),
      ...(status !== "verified" && status !== "unverified" && { message: toToolResult(outcome).message }),
    };
    return [delivery, isDue(outcome)];
  }
}
