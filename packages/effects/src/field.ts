import { email, url } from "./fields/address.js";
import { alias, multiset, set } from "./fields/choice.js";
import { money } from "./fields/money.js";
import { path } from "./fields/path.js";
import { instant, interval } from "./fields/time.js";

/**
 * Zod schemas that make equal things equal, so that another spelling has the same fingerprint.
 *
 * @example
 * z.object({ to: field.set(field.email()), slot: field.interval() });
 */
export const field = Object.freeze({ instant, interval, money, email, path, url, set, multiset, alias });
