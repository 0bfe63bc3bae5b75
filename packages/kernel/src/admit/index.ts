export { admit } from "./admit.js";
export { applyOption } from "./apply-option.js";
export { DEFAULT_BUDGET } from "./budget.js";
export { MAX_OBLIGATIONS } from "./check-input.js";
export { checkObligation } from "./check-obligation.js";
export { checkResources } from "./check-resources.js";
export type * from "./types.js";
