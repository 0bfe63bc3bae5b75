import type { ToolResult } from "@sprag/core";

/** What a governed tool gives its host, with the type of the tool's own result. */
export type GovernedResult<Result> = Omit<ToolResult, "result"> & { readonly result?: Result };

const REPLAYED = "This call had been made before, and did not run again. This is the result that it had.";

/**
 * The text to add to a tool's own content, such as an image, which cannot go inside JSON. A first success needs none,
 * since the content is then all that there is to say.
 */
export function noticeOf({ result: _shown, ...told }: GovernedResult<unknown>): string | undefined {
  const { status, replayed, isError, error } = told;
  const isPlain = (status === "verified" || status === "unverified") && !isError && error === undefined;
  if (isPlain && !replayed) return undefined;
  // Content can report an error in words alone, so without a read Sprag does not vouch for it.
  return JSON.stringify(isPlain && status === "unverified" ? { ...told, message: REPLAYED } : told);
}
