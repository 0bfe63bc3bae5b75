// The ledger's records in plain words.
import type { Authority, Constraint, Constraints, Denial, Effect, Json } from "@sprag/core";
import type { ReplanParams } from "@sprag/obligations";
import { spanText } from "../../shared/format.js";
import { isFields } from "./values.js";

export const REPLAN = "sprag.portfolio.replan";
export const PROMOTION = "sprag.run.promote";

const MAX_GIST = 160;

/** Cuts a line that only names something. Where an owner decides, the whole value is shown. */
export const clipped = (text: string, length = MAX_GIST): string =>
  text.length <= length ? text : `${text.slice(0, length).toWellFormed()}…`;

export function titleOf({ type, params }: Effect): string {
  const id = valueText(params.id ?? null);
  switch (type) {
    case "sprag.obligation.accept":
      return `Take on “${id}”`;
    case "sprag.obligation.finish":
      return `Finish “${id}”`;
    case "sprag.obligation.cancel":
      return `Cancel “${id}”`;
    case PROMOTION:
      return "Promote a run";
    case REPLAN: {
      const { proposal } = params as ReplanParams;
      return proposal ? `Make room for “${clipped(proposal.id, 60)}”` : "Change the plan";
    }
    default:
      return type.replace(/[._]/g, " ").replace(/^[a-z]/, (letter) => letter.toUpperCase());
  }
}

function spanOf(value: Json): string | undefined {
  if (!isFields(value) || Object.keys(value).length !== 2) return undefined;
  const [start, end] = [value.start, value.end].map((time) =>
    typeof time === "string" && /^\d{4}-\d\d-\d\dT/.test(time) ? Date.parse(time) : Number.NaN,
  );
  return start !== undefined && end !== undefined && start < end ? spanText(start, end) : undefined;
}

export function valueText(value: Json): string {
  return clipped(typeof value === "string" ? value : (spanOf(value) ?? JSON.stringify(value)), 60);
}

function fieldsText(fields: Json | undefined): string {
  const entries = isFields(fields) ? Object.entries(fields) : [];
  return clipped(entries.map(([name, value]) => spanOf(value) ?? `${name}: ${valueText(value)}`).join(" · "));
}

/** What tells one effect of a type from another, in a line. */
export function gistOf({ type, params }: Effect): string {
  if (type === "sprag.obligation.accept") return fieldsText(params.service);
  if (type === PROMOTION) return fieldsText({ run: params.run ?? null });
  if (type.startsWith("sprag.obligation.")) return "";
  if (type !== REPLAN) return fieldsText(params);
  const { changes = [] } = params as ReplanParams;
  return clipped(`By changing ${changes.map(({ obligation }) => `“${obligation}”`).join(" and ")}`);
}

const OPERATORS: Readonly<Record<keyof Constraint, string>> = {
  equals: "is",
  oneOf: "is one of",
  min: "is at least",
  max: "is at most",
  overlaps: "overlaps",
  within: "is within",
};

export function constraintsText(constraints: Constraints): string {
  return Object.entries(constraints)
    .flatMap(([name, constraint]) =>
      Object.entries(constraint).map(
        ([operator, operand]) => `${name} ${OPERATORS[operator as keyof Constraint]} ${valueText(operand)}`,
      ),
    )
    .join(" and ");
}

export function targetText({ type, targets }: Effect): string {
  return targets.length > 0 ? `anything on ${clipped(targets.join(", "))}` : `every ${type}`;
}

export function reachText({ cover, effect, everywhere, mission }: Denial): string {
  const where = everywhere ? "in every mission" : `in ${mission}`;
  if (cover === undefined) return `Covers this action, ${where}`;
  const what =
    cover === "target" ? targetText(effect) : `every ${effect.type} where ${constraintsText(cover)}`;
  return `Covers ${what}, ${where}`;
}

export function authorityText(authority: Authority): string {
  switch (authority.kind) {
    case "rule":
      return `Allowed by the rule “${authority.name}”`;
    case "answer":
      return `Approved by ${authority.owners?.join(" and ") ?? authority.owner}`;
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
