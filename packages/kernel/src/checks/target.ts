import { reject, replan } from "../facts/refusal.js";
import type { Check } from "./check.js";

/** With no state to look at, nothing runs. */
export const readable: Check<never> = {
  appliesTo: ["new", "resend"],
  judge: ({ readError: message }) =>
    message === undefined ? undefined : { block: replan({ code: "read_failed", message }) },
};

/** Nothing runs that could not be read back. A resend keeps the expectation of its claim. */
export const expectation: Check<never> = {
  appliesTo: ["new"],
  judge: ({ expectError: message }) =>
    message === undefined
      ? undefined
      : { block: reject({ code: "invalid_effect", field: "expect", message }) },
};
