/** What a policy needs of an effect's definition: its type, and the types that it gives a rule. */
export interface NamedEffect<Params = Readonly<Record<string, unknown>>, Before = unknown> {
  readonly type: string;
  /** For the compiler only. It is never set. */
  readonly "~types"?: { readonly params: Params; readonly before: Before };
}

/** What to do when a mission asks again for an effect that it has completed, under no known key. */
export type OnRepeat = "replay" | "ask" | "run";
