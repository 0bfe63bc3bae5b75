import { didYouMean, durationMs, type JsonPath } from "@sprag/core";
import { DEFAULT_REQUEST_TTL_MS, ownerListsIn, ownersNamed, type Policy, type Rule } from "@sprag/kernel";
import type { PolicyFile } from "./compiled.js";
import type { FileData } from "./schema.js";
import type { Flaw } from "./source.js";

/** Whether a rule lets anybody but the admins approve. */
export function namesOwners({ approvers, escalate }: Partial<Record<keyof Rule, unknown>>): boolean {
  return approvers !== undefined || escalate !== undefined;
}

const namesIn = (policy: Policy) => ownerListsIn(policy).flatMap(([, names]) => names);
const computesApprovers = ({ rules = [] }: Policy) =>
  rules.some(({ approvers }) => typeof approvers === "function");

/** Each place where a file would let other owners answer than its baseline does, or for longer, and how. */
export function looserAnswers(data: FileData, base: Policy): [path: JsonPath, how: string][] {
  const found: [JsonPath, string][] = [];
  const taken = [...Object.keys(base.groups ?? {}), ...namesIn(base)];
  for (const name of Object.keys(data.groups ?? {})) {
    if (taken.includes(name)) found.push([["groups", name], "it uses that name already. Choose another."]);
    else if (computesApprovers(base))
      found.push([
        ["groups", name],
        "its CEL could give that name as an approver. List the owners in your rules.",
      ]);
  }

  const admins = base.admins && ownersNamed(base, base.admins);
  const own = ownersNamed({ groups: { ...data.groups, ...base.groups } }, data.admins ?? []);
  const added = admins && own.find((name) => !admins.includes(name));
  if (added) found.push([["admins"], `"${added}" is not among its admins.`]);

  const longestMs = durationMs(base.requestTtl) ?? DEFAULT_REQUEST_TTL_MS;
  const tooLong = `its requests wait ${base.requestTtl ?? "7d"}.`;
  if ((durationMs(data.requestTtl) ?? 0) > longestMs) found.push([["requestTtl"], tooLong]);
  for (const [index, rule] of (data.rules ?? []).entries()) {
    if ((durationMs(rule.expires) ?? 0) > longestMs) found.push([["rules", index, "expires"], tooLong]);
    if (admins && namesOwners(rule) && data.default === "deny" && base.default !== "deny")
      found.push([
        ["rules", index],
        "under default: deny, its approvers would answer in place of the baseline's admins. Put the rule in the baseline.",
      ]);
  }
  return found;
}

/** Approvers and groups that are valid, and unlikely to be what was meant. */
export function approverWarnings({ data, policy, compiler }: PolicyFile): Flaw[] {
  const groups = Object.keys(policy.groups ?? {});
  const used = computesApprovers(policy) ? groups : namesIn(policy);
  const unused = Object.keys(data.groups ?? {}).filter((name) => !used.includes(name));
  const flaws: Flaw[] = unused.map((name) => ({
    path: ["groups", name],
    message: "is named by no rule, and not in admins.",
  }));

  const members = Object.values(policy.groups ?? {}).flat();
  for (const [path, names] of ownerListsIn(data as Policy)) {
    for (const name of names.filter((one) => !groups.includes(one) && !members.includes(one))) {
      const advice = didYouMean(name, groups);
      if (advice)
        flaws.push({
          path,
          message: `takes "${name}" for one owner, since no group has that name.${advice}`,
        });
    }
  }
  for (const [index, { approvers = policy.admins, escalate }] of (data.rules ?? []).entries()) {
    const path = ["rules", index, "approvers"];
    if (compiler.expressionAt(path)?.reads.has("params"))
      flaws.push({
        path,
        message:
          "reads params, so the model may choose who approves. Take the name from facts, actor or before.",
      });
    if (!escalate || typeof approvers === "string") continue;
    const already = approvers && ownersNamed(policy, approvers);
    if (ownersNamed(policy, escalate.to).every((name) => already?.includes(name) ?? true))
      flaws.push({
        path: ["rules", index, "escalate", "to"],
        message: "adds nobody: each of them may approve from the start.",
      });
  }
  return flaws;
}
