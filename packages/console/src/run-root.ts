// Stated here, because the browser's code reads it too, and the types of `runs` are Node's.

/** One change of a run. `patch` holds unified hunks, and `form` a change of type or mode. */
export interface RunChange {
  readonly resource: string;
  readonly path: string;
  readonly kind: string;
  readonly form?: string;
  readonly patch?: string;
}

/** What `openRuns` or `openArchive` gives, as far as the console uses it. */
export interface RunRoot {
  /** @throws SpragError `not_found` for a run whose files it does not have. */
  diff(id: string): Promise<readonly RunChange[]>;
  /** Whether an open run has lost its process. @throws SpragError `not_found` for another root's run. */
  hasDied?(id: string): Promise<boolean>;
}
