import { type ApprovalRequest, isObject, type Outcome, SpragError } from "@sprag/core";
import type { DenyOptions, Owner } from "@sprag/firewall";

/** What a scripted owner says. An object denies, with its own reason and cover. */
export type ScriptedAnswer =
  "approve" | "deny" | "ignore" | ({ readonly deny: string } & Pick<DenyOptions, "cover" | "everywhere">);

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
 * Plays an owner. Its answers are real ones, recorded in the ledger under that owner's name.
 *
 * @example
 * const ana = scriptedOwner(owner(firewall, "ana"), ["approve", { deny: "Under dispute.", cover: "target" }]);
 * const outcome = await ana.attend(() => refundOrder({ order: "A1", cents: 9000 }));
 *
 * @throws SpragError `invalid_argument`
 */
export function scriptedOwner(owner: Owner, script: Script): ScriptedOwner {
  if (typeof owner?.approve !== "function")
    throw misuse('scriptedOwner needs an owner, such as owner(firewall, "ana").');
  if (typeof script !== "function" && !Array.isArray(script))
    throw misuse('A script is a list, such as ["approve", "deny"], or a function of the request.');
  const left = typeof script === "function" ? [] : script.map(checked);
  const asked: ApprovalRequest[] = [];
  const answers = new Map<string, Promise<void>>();
  const wordingOf = ({ id, digest }: ApprovalRequest) => `${id} ${digest}`;

  async function answer(request: ApprovalRequest): Promise<void> {
    const { id, digest, effect, reasons } = request;
    asked.push(request);
    const said = typeof script === "function" ? checked(await script(request)) : left.shift();
    if (said === undefined) {
      const why = reasons.map(({ message }) => message).join(" ");
      throw misuse(
        `The script has no answer for request ${asked.length}, ${effect.type} ${JSON.stringify(effect.params)}. ${why}`,
      );
    }
    if (said === "ignore") return;
    if (said === "approve") return void (await owner.approve(id, { digest }));
    const { deny: reason, ...reach } = said === "deny" ? { deny: "The scripted owner said no." } : said;
    await owner.deny(id, { ...reach, digest, reason });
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
      const fresh = (await owner.pending()).filter((request) => !answers.has(wordingOf(request)));
      for (const request of fresh) await answerOnce(request);
      return fresh;
    },
    assertDone() {
      if (left.length > 0)
        throw misuse(`The owner was never asked for the rest of the script: ${JSON.stringify(left)}.`);
    },
  };
}

function checked(answer: ScriptedAnswer): ScriptedAnswer {
  if (answer === "approve" || answer === "deny" || answer === "ignore") return answer;
  if (isObject(answer) && typeof answer.deny === "string") return answer;
  throw misuse(
    `An answer is "approve", "deny", "ignore" or { deny: reason }, and not ${JSON.stringify(answer)}.`,
  );
}

function misuse(message: string): SpragError {
  return new SpragError("invalid_argument", message);
}
