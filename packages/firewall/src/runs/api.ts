export { RunBook, type Sealing } from "./book.js";
export { type PromotionParams, promotion } from "./promotion.js";
export type {
  ChangeSummary,
  DeferredCall,
  Disposition,
  Mark,
  Publication,
  RootRecord,
  RunDelivery,
  RunFacts,
  RunFinding,
  RunRecord,
  State,
} from "./records.js";
export type { Retention } from "./retention.js";
export { getRun, listRuns, type Run, type RunFilter, type RunPage } from "./view.js";
