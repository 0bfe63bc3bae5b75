import { clip, freezeJson, type Outcome, SpragError } from "@sprag/core";
import { outbox } from "@sprag/ledger";
import { type FullContext, fullContext } from "../call/context.js";
import { judge } from "../call/judge.js";
import { perform } from "../call/perform.js";
import { prepare, type ValidCall } from "../call/prepare.js";
import { callFor } from "../call/spec.js";
import type { Engine } from "../engine.js";
import { type ToolParts, toolParts } from "../governed.js";
import { toToolResult } from "../tool-result.js";
import type { DeferredCall, RunDelivery, RunRecord } from "./records.js";

export function contextOf(scope: string, { mission, actor, facts }: RunRecord, key?: string): FullContext {
  return fullContext({ scope, mission, actor, facts, key });
}

/** Whether calling again could still change the outcome. */
function isDue(outcome: Outcome): boolean {
  if (outcome.status !== "blocked") return ["pending", "in_progress", "unknown"].includes(outcome.status);
  return outcome.decision === "REPLAN" || outcome.reasons.some(({ code }) => code === "stale");
}

/** A process whose policy lacks the rule that asked an owner must not make the call without the answer. */
async function needsNoOwner(engine: Engine, call: ValidCall): Promise<boolean> {
  const { verdict } = await judge(engine, call);
  return (
    verdict.action === "run" && verdict.authority.kind !== "answer" && verdict.authority.kind !== "grant"
  );
}

/** Validates deferred calls, and makes those of promoted runs. */
export class Courier {
  readonly #tools = new Map<string, ToolParts>();

  /** @throws SpragError `invalid_argument` */
  constructor(
    private readonly engine: Engine,
    private readonly scope: string,
    tools: readonly object[],
  ) {
    for (const [index, tool] of tools.entries()) {
      const parts = toolParts.get(tool);
      if (parts?.engine !== engine)
        throw new SpragError("invalid_argument", `tools[${index}] is not a governed tool of this firewall.`);
      if ((this.#tools.get(parts.spec.tool) ?? parts) !== parts)
        throw new SpragError("invalid_argument", `Two tools are named ${parts.spec.tool}. Rename one.`);
      this.#tools.set(parts.spec.tool, parts);
    }
  }

  /** @throws SpragError `invalid_argument` or `secret_not_stored` for a call that could never be delivered. */
  validate(run: RunRecord, tool: object | string, args: unknown): DeferredCall {
    const parts = typeof tool === "string" ? this.#tools.get(tool) : toolParts.get(tool);
    if (!parts || this.#tools.get(parts.spec.tool) !== parts) {
      const name = typeof tool === "string" ? JSON.stringify(clip(tool, 200)) : parts?.spec.tool;
      const known = [...this.#tools.keys()].join(", ") || "none";
      throw new SpragError(
        "invalid_argument",
        `${name ?? "That"} is not among the tools that a run may defer. Those are: ${known}.`,
      );
    }
    const name = parts.spec.tool;
    const call = prepare(this.engine, callFor(this.engine, parts.spec, args, contextOf(this.scope, run)));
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
    return { tool: name, args: freezeJson(args ?? null), fingerprint: call.record.effect.fingerprint };
  }

  /** Tries each call that is due once, in order. One whose tool this process lacks stays queued. */
  async deliver(run: RunRecord): Promise<void> {
    const { engine, scope } = this;
    for (const { call, due } of await engine.read(scope, (tx) => outbox.ofRun<RunDelivery>(tx, run.id))) {
      const parts = this.#tools.get(call.tool);
      if (!due || !parts) continue;
      const [delivery, stillDue] = await this.#make(run, call, parts);
      await engine.write(scope, (tx) => outbox.save(tx, run, delivery, stillDue));
    }
  }

  async #make(run: RunRecord, queued: RunDelivery, parts: ToolParts): Promise<[RunDelivery, due: boolean]> {
    const { engine } = this;
    const { index, tool, args, fingerprint } = queued;
    const context = contextOf(this.scope, run, `${run.id}/${index}`);
    const given = callFor(engine, parts.spec, args ?? undefined, context);
    const prepared = prepare(engine, given);
    if (prepared.problems || prepared.record.effect.fingerprint !== fingerprint) {
      const message = `The tool ${tool} no longer makes the effect that was promoted, so it was not called.`;
      return [{ ...queued, message }, true];
    }
    // Two runs that defer the same call mean it twice, so only the key may replay one.
    const call = { ...prepared, onRepeat: prepared.onRepeat === "ask" ? "ask" : "run" } as const;
    if (queued.status === "pending" && (await needsNoOwner(engine, call))) return [queued, true];
    const outcome = await perform(engine, call, (attempt) => parts.tool(given.args, attempt));
    const { status } = outcome;
    const delivery = {
      index,
      tool,
      args,
      fingerprint,
      status,
      ...("attemptId" in outcome && { attemptId: outcome.attemptId }),
      ...(status === "pending" && { requestId: outcome.request.id }),
      ...(status !== "verified" && status !== "unverified" && { message: toToolResult(outcome).message }),
    };
    return [delivery, isDue(outcome)];
  }
}
