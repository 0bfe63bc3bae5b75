import type { LocalEffect } from "../call/local.js";
import { surveyAcceptance } from "./accept.js";
import { surveyClosing } from "./close.js";
import { cancelObligation, finishObligation, obligation, replanning } from "./definitions.js";
import { surveyReplan } from "./replan.js";

/** Every firewall knows these. */
export const PORTFOLIO_EFFECTS: readonly LocalEffect[] = [
  { definition: obligation, survey: surveyAcceptance },
  { definition: replanning, survey: surveyReplan },
  { definition: finishObligation, survey: (tx, call) => surveyClosing(tx, call, "finished") },
  { definition: cancelObligation, survey: (tx, call) => surveyClosing(tx, call, "cancelled") },
];
