import type { Extensions, LocalEffect } from "@sprag/firewall";
import type { Obligation } from "@sprag/kernel";
import { checkAcceptance } from "./accept.js";
import { allowances } from "./allowance.js";
import { setCapacity } from "./capacity.js";
import { checkClosing } from "./close.js";
import {
  cancelObligation,
  finishObligation,
  obligation,
  type ReplanParams,
  replanning,
} from "./definitions.js";
import { copiesOfObligations } from "./erasure.js";
import { checkReplan } from "./replan.js";
import { portfolioOf } from "./view.js";

export * from "./definitions.js";
export { portfolioOf };

export const obligations: Extensions["obligations"] = { allowances, portfolio: portfolioOf, setCapacity };

export const OBLIGATION_EFFECTS: readonly LocalEffect[] = [
  {
    definition: obligation,
    check: checkAcceptance,
    copies: copiesOfObligations,
    replanWith: ({ effect }, { changes }) =>
      replanning({ proposal: effect.params as unknown as Obligation, changes }),
  },
  {
    definition: replanning,
    check: checkReplan,
    replanWith: ({ effect }, { changes }) =>
      replanning({ proposal: (effect.params as ReplanParams).proposal, changes }),
  },
  { definition: finishObligation, check: (tx, call) => checkClosing(tx, call, "finished") },
  { definition: cancelObligation, check: (tx, call) => checkClosing(tx, call, "cancelled") },
];
