export { type Archive, type ExportOptions, openArchive, type RunChange } from "./archive.js";
export type { Candidate } from "./candidate.js";
export { argvOf, runCommand } from "./command.js";
export { type ConformanceCase, type ConformanceSubject, resourceConformance } from "./conformance.js";
export { type CommandTool, type ContractFile, loadContract } from "./contract/file.js";
export type {
  Check,
  CommandCheck,
  Contract,
  FunctionCheck,
  Paths,
  SchemaCheck,
  SealedCandidate,
  SqlCheck,
} from "./contract/types.js";
export { checkMarker, readMarker } from "./marker.js";
export type { Content, Flaw, ResourceChange, ResourceProvider, Sealed, Site } from "./resource.js";
export { type DirectoryOptions, directory } from "./resources/directory/index.js";
export { type HttpObjectOptions, httpObject } from "./resources/http-object.js";
export { type JsonDocumentOptions, jsonDocument } from "./resources/json-document.js";
export { type SqliteFileOptions, sqliteFile } from "./resources/sqlite-file.js";
export { type Canonical, openRuns, type Runs } from "./runs.js";
export type { RunOptions, RunsOptions } from "./settings.js";
