import { type ApprovalRequest, SpragError, toToolResult } from "@sprag/core";
import { authorize, type Call, evaluate, type Firewall, type Owner, requestFor } from "@sprag/firewall";

/** A person's answer to a framework's pause. */
export interface Answer {
  readonly approved: boolean;
  /** For a no. The model reads it. */
  readonly reason?: string | undefined;
  /** Makes a no a decline, which ends this request and leaves no standing denial. */
  readonly decline?: boolean | undefined;
}

/** The key under which a governed tool keeps its `FindPaused`. */
export const FIND_PAUSED = Symbol("sprag.findPaused");

export interface PausedCall {
  readonly firewall: Firewall;
  readonly call: Call<unknown>;
}

/** The call that a framework has paused before. There is none for input that the tool's schema refuses. */
export type FindPaused<Host> = (args: unknown, host: Host, callId: string) => PausedCall | undefined;

/** @throws SpragError `invalid_argument`, or what the owner's answer throws. */
export async function passAnswer(
  owner: Owner,
  { id, digest }: { id: string; digest: string },
  { approved, reason, decline = false }: Answer,
): Promise<void> {
  // Only `true` approves. Text such as "false", from a form, must not.
  if (typeof approved !== "boolean")
    throw new SpragError("invalid_argument", "An answer needs approved to be true or false.");
  if (typeof decline !== "boolean")
    throw new SpragError("invalid_argument", "An answer's decline must be true or false.");
  const no = { digest, reason: reason?.trim() || "No reason was given." };
  await (approved ? owner.approve(id, { digest }) : decline ? owner.decline(id, no) : owner.deny(id, no));
}

/** Passes an answer on, if the call has an open request, and gives that. */
export async function answerPaused(
  owner: Owner,
  { firewall, call }: PausedCall,
  answer: Answer,
): Promise<ApprovalRequest | undefined> {
  const request = await requestFor(firewall, call, answer);
  if (request) await passAnswer(owner, request, answer);
  return request;
}

/**
 * What to tell the model of a pause that was rejected. A framework then never calls the tool, so the model would not
 * hear of an answer that was given elsewhere, or that a worker has made the call in the meantime.
 */
export async function rejectionOf(
  { firewall, call }: PausedCall,
  { reason }: Answer,
): Promise<string | undefined> {
  const evaluation = await evaluate(firewall, call);
  const known = evaluation.reasons.filter(({ code }) => ["denied", "declined", "replay"].includes(code));
  if (known.length === 0) return reason;
  const refusal = evaluation.decision === "ADMITTABLE" ? undefined : await authorize(firewall, evaluation);
  const told =
    refusal?.status === "blocked"
      ? JSON.stringify(toToolResult(refusal))
      : known.map(({ code, message }) => (code === "replay" ? `${TOO_LATE} ${message}` : message)).join(" ");
  const own = reason?.trim() ?? "";
  return known.some(({ message }) => message.includes(own)) ? told : `${own} ${told}`;
}

const TOO_LATE = "The rejection came after the call had been made.";
