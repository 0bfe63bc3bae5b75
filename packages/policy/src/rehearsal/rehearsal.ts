import { randomBytes } from "node:crypto";
import { openFirewall } from "@sprag/builtins";
import { type ApprovalRequest, type Authority, type Effect, liveApprovals, type Reason } from "@sprag/core";
import {
  type AttentionEntry,
  begin,
  borrowSources,
  type Call,
  evaluate,
  type Firewall,
  finish,
  finishRead,
  type Handoff,
  type Owner,
  owner,
} from "@sprag/firewall";
import { type Admins, approversOf, missingApprovals, ownersNamed } from "@sprag/kernel";
import type { PolicyFile } from "../file/compiled.js";
import { toolboxOf } from "../file/policy-file.js";
import type { AnyEffect, Toolbox } from "../toolbox/toolbox.js";
import { type Ending, StandIns } from "./stand-ins.js";

export interface Ruling {
  /** With `replay`, an earlier attempt answers for the call and nothing new runs. */
  readonly answer: "allow" | "ask" | "block" | "replay";
  /** Why it is blocked, or an owner is asked. */
  readonly reasons: readonly Reason[];
  readonly request?: ApprovalRequest;
  /** Set for an allowed call, unless its tool is in `pass`. */
  readonly claimed?: Handoff;
  /** The name of the rule that allows it, or the kind of authority. */
  readonly allowedBy?: string;
}

/** Longer than any history, for a worker that is never lost. */
const ENDLESS_MS = 2 ** 47;

/**
 * A real firewall on a ledger in memory, with a clock that is set by hand and no tool. It enforces the policy
 * even where the file only observes.
 */
export class Rehearsal {
  now = 0;
  /** The parts of the latest call that was recorded. */
  parts: readonly Effect[] = [];

  #authority: Authority | undefined;
  #approvers = 0;
  #firewall!: Firewall;

  private constructor(
    readonly standIns: StandIns,
    readonly toolbox: Toolbox,
    readonly admins: Admins,
  ) {}

  /** `define` gives the stand-ins, which replace any effect of the same type that the file declares. */
  static async open(file: PolicyFile, define: (standIns: StandIns) => AnyEffect[]): Promise<Rehearsal> {
    const standIns = new StandIns();
    const toolbox = toolboxOf(file, define(standIns));
    const { admins } = file.policy;
    const rehearsal = new Rehearsal(standIns, toolbox, admins && ownersNamed(file.policy, admins));
    rehearsal.#firewall = await openFirewall({
      store: ":memory:",
      effects: toolbox.effects,
      policy: { ...file.policy, mode: "enforce" },
      secretKey: randomBytes(32),
      now: () => rehearsal.now,
      busyWaitMs: 0,
      onEvent(event) {
        if (event.type === "claimed") rehearsal.#authority = event.authority;
        rehearsal.parts = (event.type === "requested" ? event.request.parts : Object(event).parts) ?? [];
      },
    });
    return rehearsal;
  }

  /** An admin, unless `name` is given. */
  owner(scope?: string, name: string = this.admins?.[0] ?? "rehearsal"): Owner {
    return owner(this.#firewall, name, { scope });
  }

  /** An owner whose approval a request still lacks, if any may give one now. */
  nextApprover(request: ApprovalRequest): string | undefined {
    const { admins, now } = this;
    const needed = approversOf(request);
    const given = liveApprovals(request, now);
    const lacking = (...more: string[]) =>
      missingApprovals(
        needed,
        [...given, ...more.map((owner) => ({ owner, at: now }))],
        request.requestedAt,
        admins,
      );
    const named = needed.flatMap(({ owners, escalation }) => [...owners, ...(escalation?.to ?? [])]);
    return [...named, ...(admins ?? [`rehearsal-${++this.#approvers}`])].find(
      (name) => !given.some(({ owner }) => owner === name) && lacking(name) < lacking(),
    );
  }

  /** Approves as each owner whom a request needs. */
  async approve(request: ApprovalRequest): Promise<void> {
    const { scope, id, digest, status } = request;
    const name = status === "pending" ? this.nextApprover(request) : undefined;
    if (name !== undefined) await this.approve(await this.owner(scope, name).approve(id, { digest }));
  }

  withdraw({ id, scope }: ApprovalRequest): Promise<void> {
    return this.#firewall.withdraw(id, { scope });
  }

  attention(scope: string): Promise<AttentionEntry[]> {
    return this.#firewall.attention({ scope });
  }

  /** Decides a call, and claims it if it may run. */
  async rule(call: Call, leaseMs: number = ENDLESS_MS): Promise<Ruling> {
    const outcome = await begin(this.#firewall, call, { leaseMs });
    if (outcome.status === "passed") return { answer: "allow", reasons: [], allowedBy: "pass" };
    if (outcome.status === "blocked") return { answer: "block", reasons: outcome.reasons };
    if (outcome.status === "pending")
      return { answer: "ask", reasons: outcome.request.reasons, request: outcome.request };
    if (outcome.status !== "claimed") return { answer: "replay", reasons: [] };
    const allowedBy = this.#authority?.kind === "rule" ? this.#authority.name : this.#authority?.kind;
    return { answer: "allow", reasons: [], claimed: outcome.handoff, allowedBy };
  }

  /** Why a call would be blocked, if it would. It records nothing. */
  async blocks(call: Call): Promise<readonly Reason[] | undefined> {
    const { decision, reasons } = await evaluate(this.#firewall, call);
    return decision === "ADMITTABLE" ? undefined : reasons;
  }

  /** `result` is what the tool is taken to have returned, as a source and for its `cost`. */
  async end(handoff: Handoff, ending: Ending, result?: unknown): Promise<void> {
    this.standIns.end(handoff.attemptId, ending);
    await finish(
      this.#firewall,
      handoff,
      { result },
      { classify: () => ending.reply ?? "error", ref: () => undefined },
    );
  }

  async endRead(call: Call, result: unknown): Promise<void> {
    await finishRead(this.#firewall, call, { result });
  }

  /** Records what a mission is told, by source. */
  async tell(told: Readonly<Record<string, unknown>>, context: Call["context"]): Promise<void> {
    for (const [source, content] of Object.entries(told)) await this.#firewall.saw(source, content, context);
  }

  /** Sees the sources that another ledger had before an event. It gives a test of whether a mission has any there. */
  borrowSources(lender: Firewall, before: () => number): ReturnType<typeof borrowSources> {
    return borrowSources(this.#firewall, lender, before);
  }

  /** Ends an attempt that is `unknown`, as a later read or an owner did. */
  async resolve({ scope, attemptId }: Handoff, ending: Ending): Promise<void> {
    this.standIns.end(attemptId, ending);
    if (ending.status === "unknown") return;
    if (ending.status === "verified") await this.#firewall.reconcile({ scope });
    const unresolved = await this.owner(scope).unresolved();
    if (unresolved.some(({ id }) => id === attemptId))
      await this.owner(scope).resolve(attemptId, { applied: ending.status !== "failed" });
  }

  close(): Promise<void> {
    return this.#firewall.close();
  }
}
