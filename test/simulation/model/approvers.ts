import {
  ADMIN,
  CUSTOMERS,
  ESCALATES_TO,
  ESCALATION_MS,
  FINANCE,
  LARGE_REQUEST_MS,
  needsCustomer,
  needsFinance,
  type PolicyVariant,
  REQUEST_MS,
  TRUSTED_TOTAL,
} from "../catalogue.js";
import { isLocal } from "./books.js";
import { ruling } from "./policy.js";

/** Some owners, of whom `quorum` must approve. Those in `later` count once the request has escalated. */
export interface Panel {
  readonly owners: readonly string[];
  readonly later?: readonly string[];
  readonly quorum?: number;
}

/** An owner's yes, and how long its request had waited. */
export interface Word {
  readonly owner: string;
  readonly waitedMs: number;
}

export const ADMINS: Panel = { owners: [ADMIN] };

export const sitsOn = ({ owners, later = [] }: Panel, { owner, waitedMs }: Word) =>
  owners.includes(owner) || (later.includes(owner) && waitedMs >= ESCALATION_MS);

/** The first of some panels that has not said yes. */
export const unsatisfied = (panels: readonly Panel[], words: readonly Word[]) =>
  panels.find((panel) => words.filter((word) => sitsOn(panel, word)).length < (panel.quorum ?? 1));

/** Whose word the rules want for a call. */
export function panelsByRules(call, policy: PolicyVariant): Panel[] {
  const { effect, before, mission } = call;
  if (!policy.approvers || ruling(call, policy) !== "ask") return [];
  if (isLocal(effect)) return [ADMINS];
  return [
    needsCustomer(effect.params) && { owners: [CUSTOMERS[mission]] },
    needsFinance(effect.params) && {
      owners: FINANCE,
      later: [ESCALATES_TO],
      quorum: policy.approvers.quorum,
    },
    effect.type === "pay" && before.total > TRUSTED_TOTAL && ADMINS,
  ].filter(Boolean);
}

/** How long a new request waits for its answer. */
export function waitOf(request, policy: PolicyVariant): number {
  if (!policy.expiry) return Number.POSITIVE_INFINITY;
  return panelsByRules(request, policy).some(({ later }) => later) ? LARGE_REQUEST_MS : REQUEST_MS;
}

/** The approvers that a request shows to its owners. */
export const panelsShown = ({ approvers = [{ owners: [], admins: true }] }): Panel[] =>
  approvers.map(({ owners, admins, escalation, quorum }) => ({
    owners: admins ? [...owners, ADMIN] : owners,
    later: escalation?.to,
    quorum,
  }));

/** Who may undo a denial: an admin, or one who sits on every panel that its owner does, or on all if that is none. */
export function panelOfDenial(panels: readonly Panel[], denier: Word): Panel {
  const own = denier.owner === ADMIN ? [] : panels.filter((panel) => sitsOn(panel, denier));
  const needed = own.length > 0 ? own : panels;
  const peers = needed
    .flatMap(({ owners, later = [] }) => [...owners, ...later])
    .filter((owner) => needed.every((panel) => sitsOn(panel, { ...denier, owner })));
  return { owners: [...new Set([ADMIN, ...peers])] };
}
