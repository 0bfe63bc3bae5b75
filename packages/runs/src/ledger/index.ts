// The part of runs that needs only the ledger. Every firewall loads it, so it must not load the rest of this package.
export { PROMOTION_EFFECT } from "./promotion.js";
export { getRun, listRuns, type Run } from "./view.js";
