import type { Effect, HistoryEvent, InvalidEffect, JsonObject, Reason, Settlement } from "@sprag/core";
import { asImplied, blueprintOf } from "@sprag/effects";
import type { Call, Handoff } from "@sprag/firewall";
import type { PolicyFile } from "../file/compiled.js";
import { toolboxOf } from "../file/policy-file.js";
import { callFor, type Toolbox } from "../toolbox/toolbox.js";
import { RecordedAnswers } from "./answers.js";
import { isByPolicy, type Recorded } from "./recorded.js";
import type { Rehearsal, Ruling } from "./rehearsal.js";

/** What the new policy does with a recorded call. */
export interface Redecided {
  readonly answer: Recorded["answer"];
  readonly reasons: readonly Reason[];
  /** It asks as it did, and the approvals that it ran on would not do. */
  readonly unapproved?: true;
}

/** The firewall's usual lease. History does not say how long a lost worker's was. */
const LOST_LEASE_MS = 30_000;

/** One scope's history, made again under a new policy. */
export class Rerun {
  /** By recorded id: the attempts that are running or `unknown` here. */
  readonly #open = new Map<string, { readonly claimed: Handoff; ended: boolean }>();

  /** By recorded id: the attempts that are passed reads here. Their results are still sources. */
  readonly #reads = new Map<string, Call>();

  /** Operations that ran here at a point where they were really blocked, or waited. */
  readonly #ahead = new Set<string>();
  /** The requests that are blocked here, so that their approved calls are not listed a second time. */
  readonly #stopped = new Set<string>();
  /** The file's own definitions, for mapping a tool's recorded arguments. */
  readonly #declared: Toolbox;
  readonly #answers: RecordedAnswers;

  constructor(
    private readonly rehearsal: Rehearsal,
    private readonly file: PolicyFile,
    private readonly lost: ReadonlySet<string>,
  ) {
    this.#declared = toolboxOf(file, []);
    this.#answers = new RecordedAnswers(rehearsal);
  }

  /** It must be shown each event, before that is decided or settled. */
  follow(event: HistoryEvent): Promise<void> {
    return this.#answers.follow(event);
  }

  /** Decides a call again. It gives nothing where there is no change to report. */
  async decide(event: HistoryEvent, recorded: Recorded): Promise<Redecided | undefined> {
    const decided = await this.#make(event, recorded);
    if (event.type === "requested" && decided?.answer === "block") this.#stopped.add(event.request.id);
    if (event.type !== "claimed") return decided;
    // A call that ran on an owner's word changes only if it is blocked, or that word would not do. Its question was
    // an event of its own.
    const { authority } = event;
    if (authority.kind === "answer" && this.#stopped.delete(authority.requestId)) return undefined;
    const byOwner = authority.kind === "answer" || authority.kind === "grant";
    return byOwner && decided?.answer !== "block" && !decided?.unapproved ? undefined : decided;
  }

  /** Ends an attempt as it really ended. */
  async settle(settlement: Settlement): Promise<void> {
    const { attemptId, status, reply, resolvedBy } = settlement;
    const read = this.#reads.get(attemptId);
    this.#reads.delete(attemptId);
    if (read && reply === "ok") await this.rehearsal.endRead(read, settlement.result);
    const attempt = this.#open.get(attemptId);
    if (!attempt) return;
    const { claimed, ended } = attempt;
    const ending = resolvedBy === undefined ? settlement : ({ status: "unknown" } as const);
    if (!ended) await this.rehearsal.end(claimed, ending, settlement.result);
    if (ended || reply === undefined) await this.rehearsal.resolve(claimed, settlement);
    attempt.ended = true;
    if (status !== "unknown") this.#open.delete(attemptId);
  }

  async #make(event: HistoryEvent, recorded: Recorded): Promise<Redecided | undefined> {
    const { rehearsal } = this;
    const { call: record, attemptId } = recorded;
    const call = this.#callOf(recorded);
    if (event.type === "requested" && !recorded.reasons.every(isByPolicy)) {
      // The ledger would ask this under any policy, unless the policy blocks it first.
      const reasons = await rehearsal.blocks(call);
      return reasons && { answer: "block", reasons };
    }

    const operation = JSON.stringify([record.mission, record.effect.fingerprint]);
    const answered = event.type === "claimed" && event.authority.kind === "answer";
    if (this.#ahead.has(operation) && (answered || !this.#repeats(record.effect.type))) {
      if (attemptId !== undefined) this.#ahead.delete(operation);
      return undefined;
    }

    const leaseMs = attemptId !== undefined && this.lost.has(attemptId) ? LOST_LEASE_MS : undefined;
    const ruling = await rehearsal.rule(call, leaseMs);
    if (ruling.answer === "replay") return undefined;
    if (event.type === "requested") this.#answers.rehearsedAs(event.request.id, ruling.request);
    if (attemptId !== undefined) {
      if (ruling.allowedBy === "pass") this.#reads.set(attemptId, call);
      const claimed = ruling.claimed ?? (await this.#approved(call, ruling, leaseMs));
      if (claimed) this.#open.set(attemptId, { claimed, ended: false });
    } else if (ruling.claimed) {
      // History cannot say how it would have ended. Success is what uses up limits and opens later steps.
      await rehearsal.end(ruling.claimed, { status: "verified", reply: "ok" });
      this.#ahead.add(operation);
    }
    const authority = event.type === "claimed" ? event.authority : undefined;
    const shortfall =
      authority?.kind === "answer" && this.#answers.shortfall(authority.requestId, ruling.request);
    if (shortfall) return { answer: "ask", reasons: [shortfall], unapproved: true };
    return { answer: ruling.answer, reasons: ruling.reasons };
  }

  /** A call that really ran is taken to be approved, so that the history after it still holds. */
  async #approved(call: Call, { request }: Ruling, leaseMs?: number): Promise<Handoff | undefined> {
    if (!request) return undefined;
    await this.rehearsal.approve(request);
    return (await this.rehearsal.rule(call, leaseMs)).claimed;
  }

  /** Whether the same effect twice is two operations. History does not say so of an effect in code. */
  #repeats(type: string): boolean {
    const declared = this.file.declared.find((effect) => effect.type === type);
    return declared ? blueprintOf(declared)?.onRepeat === "run" : type.startsWith("mcp.");
  }

  #callOf({ call: record }: Recorded): Call {
    const { scope, mission, actor, facts, tool, server, args, before } = record;
    const context = { scope, mission, actor, facts };
    const given = this.#mapped(record, context) ?? record.effect;
    this.rehearsal.standIns.scene = {
      targets: given.targets ?? [],
      before,
      opaque: record.effect.opaque,
      parts: record.parts ?? this.#impliedBy(given, context),
    };
    const effect = given.problems ? given : this.rehearsal.toolbox.effect(given.type)(given.params);
    return { tool, server, args, effect, context };
  }

  /** For a call that was recorded with no parts: those that the file now gives it. */
  #impliedBy(
    { type, params }: Effect | InvalidEffect,
    context: { scope: string; mission: string },
  ): Effect[] {
    const declared = (name: string) => this.file.declared.find((effect) => effect.type === name);
    const given = (params && blueprintOf(declared(type))?.implies?.(params, context)) ?? [];
    return given.flatMap((item) => {
      const named = asImplied(item);
      const part =
        named?.onceChanged === undefined ? declared(item.type)?.(item.params as JsonObject) : undefined;
      return part && !part.problems ? part : [];
    });
  }

  /** The effect that the file now maps the tool to. Secrets were never stored, so those cannot be mapped again. */
  #mapped(
    { tool, server, args, effect }: Recorded["call"],
    context: Call["context"],
  ): Effect | InvalidEffect | undefined {
    const type = this.file.mappings.get(tool, server)?.type;
    if (type === undefined || effect.secret) return undefined;
    if (this.file.declared.some((declared) => declared.type === type) || type.startsWith("mcp."))
      return callFor(this.#declared, tool, args, context, server).effect;
    if (type === effect.type) return undefined;
    this.rehearsal.standIns.scene = { targets: effect.targets };
    return callFor(this.rehearsal.toolbox, tool, args, context, server).effect;
  }
}
