import { reject } from "../facts/refusal.js";
import type { Check } from "./check.js";

/** No tool may change the rules that it runs under, whatever those say, and also in observe mode. */
export const ownFiles: Check<never> = {
  appliesTo: ["new", "resend", "read"],
  judge: ({ trespass }) => trespass && { block: reject(trespass) },
};
