export { RunBook, type Sealing } from "./book.js";
export { type PromotionParams, promotion } from "./promotion.js";
export type {
  ChangeSummary,
  DeferredCall,
  Delivery,
  Disposition,
  Finding,
  Mark,
  Publication,
  RootRecord,
  RunFacts,
  RunRecord,
  State,
} from "./records.js";
export type { Retention } from "./retention.js";
export { getRun, listRuns, type Run, type RunFilter, type RunPage } from "./view.js";
