import type { Extensions } from "@sprag/firewall";
import { proveConsistency, proveInclusion, signCheckpoint } from "./checkpoint.js";

export { exportBundle } from "./bundle.js";
export { storedReceipts } from "./stored.js";

export const audit: Extensions["audit"] = { signCheckpoint, proveInclusion, proveConsistency };
