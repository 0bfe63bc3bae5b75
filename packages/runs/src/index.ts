export {
  type Applied,
  type ApplyOptions,
  type Archive,
  type ExportOptions,
  openArchive,
  type RunChange,
} from "./archive.js";
export type { Candidate, ExecOptions } from "./candidate.js";
export { type ConformanceCase, type ConformanceSubject, resourceConformance } from "./conformance.js";
export type * from "./contract/types.js";
export { type ContractFile, loadContract } from "./contract-file.js";
export { type PromotionParams, promotion } from "./ledger/promotion.js";
export type {
  ChangeSummary,
  Disposition,
  Mark,
  Publication,
  RunDelivery,
  RunFinding,
} from "./ledger/records.js";
export { getRun, listRuns, type Run, type RunFilter, type RunPage } from "./ledger/view.js";
export { type DirectoryOptions, directory } from "./resources/directory/index.js";
export { type GitRepositoryOptions, gitRepository } from "./resources/git/index.js";
export { workTreeOf } from "./resources/git/project.js";
export { type HttpObjectOptions, httpObject } from "./resources/http-object.js";
export { type JsonDocumentOptions, jsonDocument } from "./resources/json-document.js";
export type {
  Content,
  Flaw,
  Merged,
  MergeSides,
  Paths,
  ResourceChange,
  ResourceProvider,
  Sealed,
  Site,
} from "./resources/resource.js";
export { type SqliteFileOptions, sqliteFile } from "./resources/sqlite-file.js";
export { type Canonical, openRuns, type Runs } from "./runs.js";
export type { RepairOptions, RunOptions, RunsOptions } from "./settings.js";
export { argvOf, runCommand } from "./system/command.js";
export { replaceFile } from "./system/disk.js";
export type { Isolation } from "./system/isolation.js";
export { checkMarker, hasBeenUsed, readMarker } from "./system/marker.js";
