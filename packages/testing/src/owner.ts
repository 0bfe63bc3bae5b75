import { type ApprovalRequest, isObject, listOf, type Outcome, SpragError } from "@sprag/core";
import type { DenyOptions, Owner } from "@sprag/firewall";

type Action =
  | { readonly approve: true }
  | ({ readonly deny: string } & Pick<DenyOptions, "cover" | "everywhere">)
  | { readonly decline: string }
  | { readonly amend: object; readonly reason?: string };

/** `as` names who answers. Of a list, the first gives the answer, and the others approve what comes of it. */
type Said = Action & { readonly as?: string | readonly string[] };

/** What a scripted owner says. An object gives its own reason, cover or params, and may name the owner. */
export type ScriptedAnswer = "approve" | "deny" | "decline" | "ignore" | Said;

const SHORT: Readonly<Record<string, Said>> = {
  approve: { approve: true },
  deny: { deny: "The scripted owner said no." },
  decline: { decline: "The scripted owner declined." },
};

/** One answer for each request in turn, or a function that chooses. */
export type Script =
  readonly ScriptedAnswer[] | ((request: ApprovalRequest) => ScriptedAnswer | PromiseLike<ScriptedAnswer>);

/** An owner who answers from a script. */
export interface ScriptedOwner {
  /** The requests that it has been shown, in order. */
  readonly asked: readonly ApprovalRequest[];
  /**
   * Makes a call. If that waits for an owner, it answers and makes the call again.
   *
   * @throws SpragError `invalid_argument` if the script has run out, or `not_found` for a request in another scope.
   */
  attend<Result>(call: () => PromiseLike<Outcome<Result>>): Promise<Outcome<Result>>;
  /**
   * Answers each waiting request that it has not been shown yet, oldest first, and returns them.
   *
   * @throws SpragError `invalid_argument` if the script has run out.
   */
  answerPending(): Promise<ApprovalRequest[]>;
  /** @throws SpragError `invalid_argument` if a listed answer was never asked for: a call ran, or was blocked, unasked. */
  assertDone(): void;
}

/**
 * Plays an owner, or several by name, of whom the first answers unless `as` says otherwise. The answers are real ones,
 * recorded in the ledger.
 *
 * @example
 * const ana = scriptedOwner(owner(firewall, "ana"), ["approve", { deny: "Under dispute.", cover: "target" }]);
 * const outcome = await ana.attend(() => refundOrder({ order: "A1", cents: 9000 }));
 * const desk = scriptedOwner({ carl, lena }, ["decline", { as: "lena", amend: { cents: 4000 } }]);
 *
 * @throws SpragError `invalid_argument`
 */
export function scriptedOwner(
  owners: Owner | Readonly<Record<string, Owner>>,
  script: Script,
): ScriptedOwner {
  const named = new Map(isOwner(owners) ? [] : Object.entries(owners ?? {}));
  const [usual] = isOwner(owners) ? [owners] : named.values();
  if (!usual || ![...named.values()].every(isOwner))
    throw misuse('scriptedOwner needs an owner, such as owner(firewall, "ana"), or several by name.');
  const checked = (answer: ScriptedAnswer) => checkedAnswer(answer, named);
  if (typeof script !== "function" && !Array.isArray(script))
    throw misuse('A script is a list, such as ["approve", "deny"], or a function of the request.');
  const left = typeof script === "function" ? [] : script.map(checked);
  const asked: ApprovalRequest[] = [];
  const answers = new Map<string, Promise<void>>();
  const wordingOf = ({ id, digest }: ApprovalRequest) => `${id} ${digest}`;

  async function answer(request: ApprovalRequest): Promise<void> {
    const { effect, reasons } = request;
    asked.push(request);
    const said = typeof script === "function" ? checked(await script(request)) : left.shift();
    if (said === undefined) {
      const why = reasons.map(({ message }) => message).join(" ");
      throw misuse(
        `The script has no answer for request ${asked.length}, ${effect.type} ${JSON.stringify(effect.params)}. ${why}`,
      );
    }
    if (said === "ignore") return;
    const { as, ...action } = typeof said === "string" ? (SHORT[said] as Said) : said;
    const [first = usual as Owner, ...others] = listOf(as).flatMap((name) => named.get(name) ?? []);
    const { id, digest } = await act(first, request, action);
    for (const other of others) await other.approve(id, { digest });
  }

  /** Calls that meet on one request use one line of the script, and all wait for its answer. */
  function answerOnce(request: ApprovalRequest): Promise<void> {
    const answering = answers.get(wordingOf(request)) ?? answer(request);
    answers.set(wordingOf(request), answering);
    return answering;
  }

  return {
    asked,
    async attend(call) {
      if (typeof call !== "function")
        throw misuse("attend needs a function, since it may call twice: attend(() => tool(args)).");
      const outcome = await call();
      if (outcome?.status !== "pending") return outcome;
      await answerOnce(outcome.request);
      return call();
    },
    async answerPending() {
      const fresh = (await usual.pending()).filter((request) => !answers.has(wordingOf(request)));
      for (const request of fresh) await answerOnce(request);
      return fresh;
    },
    assertDone() {
      if (left.length > 0)
        throw misuse(`The owner was never asked for the rest of the script: ${JSON.stringify(left)}.`);
    },
  };
}

/** Gives the request that further owners would approve. */
async function act(owner: Owner, request: ApprovalRequest, action: Action): Promise<ApprovalRequest> {
  const { id, digest } = request;
  if ("approve" in action) return owner.approve(id, { digest });
  if ("decline" in action) return owner.decline(id, { digest, reason: action.decline });
  if ("amend" in action) return owner.amend(id, { digest, params: action.amend, reason: action.reason });
  const { deny: reason, ...reach } = action;
  await owner.deny(id, { ...reach, digest, reason });
  return request;
}

function isOwner(value: unknown): value is Owner {
  return typeof Object(value).approve === "function";
}

function checkedAnswer(answer: ScriptedAnswer, named: ReadonlyMap<string, Owner>): ScriptedAnswer {
  if (answer === "ignore" || (typeof answer === "string" && Object.hasOwn(SHORT, answer))) return answer;
  const { as, approve, deny, decline, amend } = Object(answer);
  const actions = [approve === true, typeof deny === "string", typeof decline === "string", isObject(amend)];
  if (actions.filter(Boolean).length !== 1)
    throw misuse(
      `An answer is "approve", "deny", "decline", "ignore", { approve: true }, { deny: reason }, { decline: reason } or { amend: params }, and not ${JSON.stringify(answer)}.`,
    );
  const stranger = listOf<string>(as).find((name) => !named.has(name));
  if (stranger !== undefined)
    throw misuse(
      `The script answers as ${JSON.stringify(stranger)}. Give scriptedOwner that owner by name, as in { ana, bob }.`,
    );
  return answer;
}

function misuse(message: string): SpragError {
  return new SpragError("invalid_argument", message);
}
