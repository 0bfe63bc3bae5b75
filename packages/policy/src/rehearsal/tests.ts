import {
  type ApprovalRequest,
  durationMs,
  errorText,
  instantMs,
  type Json,
  type JsonObject,
  listOf,
  SpragError,
} from "@sprag/core";
import type { Call } from "@sprag/firewall";
import { readSources } from "../file/baseline.js";
import type { PolicyFile } from "../file/compiled.js";
import { compileFile } from "../file/policy-file.js";
import type { TestCall } from "../file/schema.js";
import { type Finding, refusingMistakes } from "../file/source.js";
import { callFor } from "../toolbox/toolbox.js";
import { Rehearsal, type Ruling } from "./rehearsal.js";
import type { Ending } from "./stand-ins.js";

export interface TestResult {
  readonly name: string;
  /** The first call that was not decided as expected. The test stops there. */
  readonly failure?: Finding;
}

/** Fixed, so that a test of a rule on the time gives the same result on every day. */
const USUAL_START_MS = Date.parse("2027-01-04T12:00:00Z");

const ENDINGS: Readonly<Record<NonNullable<TestCall["outcome"]>, Ending>> = {
  ok: { status: "verified", reply: "ok" },
  failed: { status: "failed", reply: "not_applied" },
  mismatch: { status: "mismatch", reply: "ended" },
  unknown: { status: "unknown", reply: "error" },
};

/**
 * Runs a file's `tests`, each in a scope of its own. No tool runs.
 *
 * @throws SpragError `invalid_policy`, also for a file that has no tests.
 */
export async function testPolicy(path: string): Promise<TestResult[]> {
  const file = await refusingMistakes(async () => compileFile(await readSources(path)));
  const { tests = [] } = file.data;
  if (tests.length === 0) {
    throw new SpragError(
      "invalid_policy",
      `${path} has no tests. Add a "tests" list of calls and their decisions.`,
    );
  }
  const rehearsal = await Rehearsal.open(file, (standIns) => [
    ...file.declared.map((effect) => standIns.imitate(effect)),
    ...file.inCode.map((type) => standIns.define(type, { readsBack: true })),
  ]);
  try {
    const results: TestResult[] = [];
    for (const [index, { name, now, calls }] of tests.entries()) {
      rehearsal.now = instantMs(now) ?? USUAL_START_MS;
      results.push({ name, failure: await firstFailure(rehearsal, file, index, calls) });
    }
    return results;
  } finally {
    await rehearsal.close();
  }
}

async function firstFailure(
  rehearsal: Rehearsal,
  { source }: PolicyFile,
  test: number,
  calls: readonly TestCall[],
): Promise<Finding | undefined> {
  for (const [index, step] of calls.entries()) {
    const { times = 1 } = step;
    for (let time = 1; time <= times; time++) {
      const problem = await make(rehearsal, step, `test-${test}`);
      if (problem === undefined) continue;
      const which = times > 1 ? `(time ${time} of ${times}) ` : "";
      return source.locate({ path: ["tests", test, "calls", index], message: `${which}${problem}` });
    }
  }
  return undefined;
}

/** Makes one call, and says how its decision differs from the expected one. */
async function make(rehearsal: Rehearsal, step: TestCall, scope: string): Promise<string | undefined> {
  rehearsal.now += durationMs(step.after) ?? 0;
  rehearsal.standIns.scene = { targets: listOf(step.target), before: step.before as Json };
  const call = callOf(rehearsal, step, scope);
  await rehearsal.tell(step.saw ?? {}, call.context);
  const ruling = await rehearsal.rule(call);
  const problem = shortfall(step, ruling) ?? costProblem(call, step);
  if (problem !== undefined) return problem;

  const { claimed, request } = ruling;
  if (ruling.allowedBy === "pass" && (step.outcome ?? "ok") === "ok")
    await rehearsal.endRead(call, step.result);
  if (claimed) await rehearsal.end(claimed, ENDINGS[step.outcome ?? "ok"], step.result);
  return (
    (request && (await answerProblem(rehearsal, request, step))) ?? attentionProblem(rehearsal, step, scope)
  );
}

/** Gives the call's answer, and says how that went otherwise than expected. */
async function answerProblem(
  rehearsal: Rehearsal,
  request: ApprovalRequest,
  step: TestCall,
): Promise<string | undefined> {
  const { answer, answerAfter, refused } = step;
  if (answer === undefined) return undefined;
  rehearsal.now += durationMs(answerAfter) ?? 0;
  const { scope, id, digest } = request;
  const owner = rehearsal.owner(scope, step.as ?? rehearsal.nextApprover(request));
  try {
    if (answer === "withdraw") await rehearsal.withdraw(request);
    else if (answer === "approve") await owner.approve(id, { digest });
    else if (typeof answer === "string") await owner[answer](id, { digest, reason: "A test." });
    else await owner.amend(id, { digest, params: answer.amend });
  } catch (error) {
    if (!(error instanceof SpragError)) throw error;
    return error.code === refused ? undefined : `had its answer refused with ${error.code}. ${error.message}`;
  }
  return refused && `expected its answer to be refused with ${refused}, and it was taken.`;
}

async function attentionProblem(
  rehearsal: Rehearsal,
  { attention }: TestCall,
  scope: string,
): Promise<string | undefined> {
  if (!attention) return undefined;
  const listed = (kinds: readonly string[]) => `[${kinds.toSorted().join(", ")}]`;
  const found = listed((await rehearsal.attention(scope)).map(({ kind }) => kind));
  return found === listed(attention)
    ? undefined
    : `expected attention ${listed(attention)}, and got ${found}.`;
}

/** A real call whose `cost` fails keeps its reservation. In a test, that would pass for the cost having been applied. */
function costProblem({ cost }: Call, { result }: TestCall): string | undefined {
  try {
    if (result !== undefined) cost?.(result);
    return undefined;
  } catch (error) {
    return `has a result whose cost cannot be worked out: ${errorText(error)}`;
  }
}

function callOf({ toolbox }: Rehearsal, step: TestCall, scope: string): Call {
  const { tool, server, args, effect: type = "", params = {}, mission, actor, facts } = step;
  const context = { scope, mission, actor, facts };
  if (tool !== undefined) return callFor(toolbox, tool, args, context, server);
  const effect = toolbox.effect(type)(params as JsonObject);
  return { tool: type.replace(/^mcp\./, ""), server, args: params, effect, context };
}

function shortfall({ expect, by }: TestCall, { answer, reasons, allowedBy }: Ruling): string | undefined {
  const causes = [...listOf(allowedBy), ...reasons.map(({ code, name }) => causeOf(code, name))];
  // A block for a misspelt argument or a broken rule must not pass for the block that the test is about.
  const fault = reasons.find(({ code }) => code === "invalid_effect" || code === "rule_error");
  const asExpected = by === undefined ? !fault : causes.includes(by);
  if (answer === expect && asExpected) return undefined;
  const why = reasons.map(({ message }) => ` ${message}`).join("");
  const got = causes.length > 0 ? `${answer} by ${[...new Set(causes)].join(", ")}` : answer;
  const advice = answer === expect && by === undefined ? ` If that is meant, add by: ${fault?.code}.` : "";
  return `expected ${expect}${by === undefined ? "" : ` by ${by}`}, and got ${got}.${why}${advice}`;
}

function causeOf(code: string, name: string | undefined): string {
  return code === "rule_error" || code === "opaque" ? code : (name ?? code);
}
