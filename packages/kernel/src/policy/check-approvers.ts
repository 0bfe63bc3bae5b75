import { didYouMean, durationMs, type JsonPath } from "@sprag/core";
import type { PolicyProblem } from "./check.js";
import { DEFAULT_REQUEST_TTL_MS, ownersNamed } from "./groups.js";
import type { Policy, Rule } from "./types.js";

/** Each list of owners or groups that a policy spells out, with its place. */
export function ownerListsIn({ groups = {}, admins, rules = [] }: Policy): [JsonPath, readonly string[]][] {
  const lists: [JsonPath, unknown][] = [
    ...Object.entries(groups).map(([name, members]): [JsonPath, unknown] => [["groups", name], members]),
    [["admins"], admins],
    ...rules.flatMap(({ approvers, escalate }, index): [JsonPath, unknown][] => [
      [["rules", index, "approvers"], approvers],
      [["rules", index, "escalate", "to"], escalate?.to],
    ]),
  ];
  return lists.filter((list): list is [JsonPath, string[]] => Array.isArray(list[1]));
}

/** Whatever would leave a request that nobody can approve, or that anybody can. */
export function approverProblems(policy: Policy): PolicyProblem[] {
  const { groups = {}, admins, rules = [] } = policy;
  const problems: PolicyProblem[] = [];
  for (const [path, names] of ownerListsIn(policy)) {
    if (names.length === 0) problems.push({ path, message: "is empty. Name at least one owner." });
    const inner = path[0] === "groups" && names.find((name) => Object.hasOwn(groups, name));
    if (inner)
      problems.push({ path, message: `has the group "${inner}" as a member. List its owners instead.` });
  }
  const first = rules.findIndex(({ approvers }) => approvers !== undefined);
  if (first >= 0 && !admins)
    problems.push({
      path: ["rules", first, "approvers"],
      message:
        "needs admins in the policy. Otherwise each of these approvers could answer every other request.",
    });
  return [...problems, ...rules.flatMap((rule, index) => ruleProblems(policy, rule, ["rules", index]))];
}

function ruleProblems(policy: Policy, rule: Rule, path: JsonPath): PolicyProblem[] {
  const { approvers, escalate, quorum = 1, expires = policy.requestTtl } = rule;
  const ttlMs = durationMs(expires) ?? DEFAULT_REQUEST_TTL_MS;
  if (escalate && Number(durationMs(escalate.after)) >= ttlMs)
    return [
      { path: [...path, "escalate", "after"], message: "is too late: the request has expired by then." },
    ];
  const named = approvers ?? policy.admins;
  if (named === undefined || typeof named === "function" || named.length === 0) return [];
  const count = ownersNamed(policy, [...named, ...(escalate?.to ?? [])]).length;
  return count < quorum
    ? [
        {
          path: [...path, "quorum"],
          message: `is ${quorum}, and only ${count} may approve. Name more approvers.`,
        },
      ]
    : [];
}

/** The approvers and admins who are not among the owners that sign, and so could never answer. */
export function unsignedApprovers(policy: Policy, owners: readonly string[]): PolicyProblem[] {
  const known = [...owners, ...Object.keys(policy.groups ?? {})];
  return ownerListsIn(policy).flatMap(([path, names]) =>
    names
      .filter((name) => !known.includes(name))
      .map((name) => ({
        path,
        message: `names "${name}", who is not among the signed owners.${didYouMean(name, known) || " Add that owner's key, or remove the name."}`,
      })),
  );
}
