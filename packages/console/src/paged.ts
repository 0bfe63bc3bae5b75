import type { Context } from "hono";
import type { Page } from "./queries/page.js";

/** A page is a plain array. Where the list goes on, a `Link` header says so. */
export function paged(context: Context, { items, next }: Page<unknown>): Response {
  if (next !== undefined) {
    const query = new URLSearchParams({ ...context.req.query(), from: next });
    context.header("Link", `<?${query}>; rel="next"`);
  }
  return context.json(items as object[]);
}
