// The ledger's records in plain words.
import {
  type Authority,
  type Constraint,
  type Constraints,
  type Denial,
  type Effect,
  ERASED,
  type Grant,
  isAlias,
  isMoney,
  type Json,
  type Reason,
  sameJson,
} from "@sprag/core";
import type { ReplanParams } from "@sprag/obligations";
import { counted, listText, moneyText, numberText, timeText } from "../../shared/format.js";
import { isFields, meaningOf, spanOf } from "./kinds.js";

export const ACCEPTANCE = "sprag.obligation.accept";
export const REPLAN = "sprag.portfolio.replan";
export const PROMOTION = "sprag.run.promote";

/** An effect with its own sentence, as a request, a claim or an event has them. */
export interface Described {
  readonly effect: Effect;
  readonly description?: string;
}

const MAX_GIST = 160;

/** Cuts a line that only names something. Where an owner decides, the whole value is shown. */
export const clipped = (text: string, length = MAX_GIST): string =>
  text.length <= length ? text : `${text.slice(0, length).toWellFormed()}…`;

/** Whether an effect changes only the ledger. Its params and states are the ledger's own, and say little to a person. */
export const isBuiltIn = ({ type }: Effect): boolean => /^sprag\.(?:obligation|portfolio|run)\./.test(type);

/** The effect's own sentence. A record that has none is named by its type. */
export function titleOf({ effect: { type, params, fingerprint }, description }: Described): string {
  if (description) return description;
  const name = type.replace(/[._]/g, " ").replace(/^[a-z]/, (letter) => letter.toUpperCase());
  if (isAlias(fingerprint)) return `${name} ${ERASED}`;
  const id = valueText(params.id ?? null);
  switch (type) {
    case ACCEPTANCE:
      return `Take on “${id}”`;
    case "sprag.obligation.finish":
      return `Finish “${id}”`;
    case "sprag.obligation.cancel":
      return `Cancel “${id}”`;
    case PROMOTION:
      return params.disposition === "promoted" ? "Promote a run" : "Stop a run";
    case REPLAN: {
      const { proposal } = params as ReplanParams;
      return proposal ? `Make room for “${clipped(proposal.id, 60)}”` : "Change the plan";
    }
    default:
      return name;
  }
}

export function valueText(value: Json): string {
  const meaning = meaningOf(value);
  if (meaning !== undefined) return meaning;
  if (typeof value !== "object" || value === null) return clipped(String(value), 60);
  if (!isFields(value)) return clipped(value.map(valueText).join(", "), 60);
  return clipped(
    Object.entries(value)
      .map(([name, item]) => `${name} ${valueText(item)}`)
      .join(", "),
    60,
  );
}

const isAmount = (value: Json): boolean => typeof value === "number" || isMoney(value);

const ungrouped = (text: string): string => text.replaceAll(",", "");

/** Whether a sentence names a target such as `order/7` as "order 7". */
const isSaid = (target: string, sentence: string): boolean =>
  ` ${sentence} `.includes(` ${target.replace("/", " ")} `);

/** What tells one call from another, and is not in its title: amounts first, then targets, and then the rest. */
export function gistOf(call: Described): string {
  const { effect, description = "" } = call;
  const { type, params, targets, secret } = effect;
  if (isBuiltIn(effect)) {
    if (description || type !== REPLAN || isAlias(effect.fingerprint)) return "";
    const { changes = [] } = params as ReplanParams;
    return clipped(`By changing ${listText(changes.map(({ obligation }) => `“${obligation}”`))}`);
  }
  const isNamed = (value: Json) => targets.some((target) => target === value || target.endsWith(`/${value}`));
  const fields = Object.entries(params).filter(([name, value]) => {
    if (secret?.includes(name) || (typeof value !== "object" && isNamed(value))) return false;
    return !description || (isMoney(value) && !ungrouped(description).includes(ungrouped(moneyText(value))));
  });
  const texts = (amounts: boolean) =>
    fields
      .filter(([, value]) => isAmount(value) === amounts)
      .map(([name, value]) => spanOf(value) ?? `${name}: ${valueText(value)}`);
  const unnamed = targets.filter((target) => !description.includes(target) && !isSaid(target, description));
  return clipped([...texts(true), ...unnamed, ...texts(false)].join(" · "));
}

const OPERATORS: Readonly<Record<keyof Constraint, string>> = {
  equals: "is",
  oneOf: "is one of",
  min: "is at least",
  max: "is at most",
  overlaps: "overlaps",
  within: "is within",
};

/** Money is bounded by its minor units and its currency, and those two are told as one amount. */
export function constraintsText(constraints: Constraints): string {
  const currencyOf = (name: string, field: string) => {
    const base = name.endsWith(field) ? name.slice(0, -field.length) : undefined;
    const currency = constraints[`${base}.minor`] && constraints[`${base}.currency`]?.equals;
    return isMoney({ currency, minor: 0 }) ? currency : undefined;
  };
  const clauses = Object.entries(constraints).flatMap(([name, constraint]) => {
    if (currencyOf(name, ".currency")) return [];
    const currency = currencyOf(name, ".minor");
    return Object.entries(constraint).map(([operator, operand]) => {
      const verb = OPERATORS[operator as keyof Constraint];
      const money = { currency, minor: operand };
      return isMoney(money)
        ? `${name.slice(0, -".minor".length)} ${verb} ${moneyText(money)}`
        : `${name} ${verb} ${valueText(operand)}`;
    });
  });
  return listText(clauses);
}

export function targetText({ type, targets, fingerprint }: Effect): string {
  if (isAlias(fingerprint)) return "anything on its erased target";
  return targets.length > 0 ? `anything on ${clipped(targets.join(", "))}` : `every ${type}`;
}

export const whereText = (mission: string | undefined): string =>
  mission === undefined ? "in every mission" : `in the mission “${mission}” only`;

/** What a denial blocks, and where. `action` names the one that it answered. */
export function reachText(
  {
    cover,
    effect,
    everywhere,
    mission,
    erased,
  }: Pick<Denial, "cover" | "effect" | "everywhere" | "mission" | "erased">,
  action = "this action",
): string {
  const where = whereText(everywhere ? undefined : mission);
  if (erased && cover === undefined) return `what it blocked before the erasure, ${where}`;
  if (cover === undefined) return `${action}, ${where}`;
  return `${cover === "target" ? targetText(effect) : `every ${effect.type} where ${constraintsText(cover)}`}, ${where}`;
}

export const saidText = (owner: string, reason: string): string =>
  reason === ERASED ? `The reason that ${owner} gave has been erased.` : `${owner} said: “${reason}”`;

/** The values that an owner put in place of a request's. */
export function amendedText({ effect: { params, secret }, amendment }: Denial): string {
  const changes = Object.entries(amendment?.params ?? {})
    .filter(([name, value]) => !secret?.includes(name) && !sameJson(value, params[name]))
    .map(([name, value]) => `${name} ${valueText(value)}`);
  return changes.length > 0 ? `, with ${listText(changes)}` : "";
}

/** An amendment with no reason has one that was written for the model. */
export function wordOf({ owner, reason, amendment }: Denial): string {
  return amendment && reason.startsWith("It may run with {")
    ? `${owner} changed it.`
    : saidText(owner, reason);
}

export function grantedText({ effect, where, erased }: Pick<Grant, "effect" | "where" | "erased">): string {
  if (erased) return `some ${listText(effect, "or")} ${ERASED}`;
  return `any ${listText(effect, "or")}${where ? ` where ${constraintsText(where)}` : ""}`;
}

export function grantTermsText({ owner, mission, until, uses, maxUses }: Grant): string {
  const left = `${counted(maxUses - uses, "use")} left of ${numberText(maxUses)}`;
  return `From ${owner}, ${whereText(mission)}, until ${timeText(until)}. ${left}.`;
}

const MAX_NAMED_PARTS = 3;

/** Which of a call's parts some reasons are about, as a sentence to follow theirs. */
function aboutText(reasons: readonly Reason[]): string {
  const parts = reasons.flatMap(({ part }) => part ?? []);
  if (parts.length === 0) return "";
  const names = [
    ...new Set(
      parts.map(({ type, targets }) =>
        targets.length > 0 ? `${type} on ${clipped(targets.join(", "))}` : type,
      ),
    ),
  ];
  const named = names.length > MAX_NAMED_PARTS ? [...names.slice(0, MAX_NAMED_PARTS), "others"] : names;
  const whole = reasons.some(({ part }) => !part) ? "the call itself and " : "";
  const which = parts.length === 1 ? "its part" : "its parts";
  return ` That is about ${whole}${which} ${listText(named)}.`;
}

/** Reasons for a person. One that several parts of a call share is said once. */
export function reasonTexts(reasons: readonly Reason[]): string[] {
  const alike = new Map<string, Reason[]>();
  for (const reason of reasons) {
    const message = reason.part
      ? reason.message.replace(/ The call also amounts to .*$/s, "")
      : reason.message;
    const text = plainReason({ ...reason, message });
    const others = alike.get(text);
    if (others) others.push(reason);
    else alike.set(text, [reason]);
  }
  return [...alike].map(([text, shared]) => text + aboutText(shared));
}

/** Some messages are written for a model or a developer, or name records by their ids. */
function plainReason({ code, message, name, custom }: Reason): string {
  switch (code) {
    case "replan":
      return "There is no room unless work that was already promised changes, and only an owner may change it.";
    case "amended":
      return "An owner changed an earlier request to this.";
    case "precondition":
      return `A step that must come first has not been done: “${name}”.`;
    case "limit":
      return custom ? `It would pass the limit “${name}”.` : message;
    case "repeat":
    case "unresolved":
      return message
        .replace(/ \(att_\w+\)| An effect that is meant to recur.*/g, "")
        .replace("longer ago than retryWindow", "too long ago for this to be a retry");
    case "denied":
      return message.replace(/It may run with \{.*/s, "It was amended.");
    default:
      return message.replace(/(?<=was evaluated\.) Evaluate it again\.$/, "");
  }
}

export function authorityText(authority: Authority): string {
  switch (authority.kind) {
    case "rule":
      return `Allowed by the rule “${authority.name}”`;
    case "answer":
      return `Approved by ${listText(authority.owners ?? [authority.owner])}`;
    case "grant":
      return `Allowed by a grant from ${authority.owner}`;
    case "default":
      return "Allowed by default";
    case "host":
      return "Left to the host’s own prompt, with no owner’s approval";
    case "observe":
      return "Let through in observe mode";
    case "none":
      return "Not authorized, and not carried out";
  }
}
