import { reject } from "../facts/refusal.js";
import type { Check } from "./check.js";

/** Nothing new runs in a mission that an owner has closed. */
export const mission: Check<"missionClosed"> = {
  appliesTo: ["new", "resend"],
  needs: () => ({ missionClosed: true }),

  judge({ call }, { missionClosed }) {
    if (!missionClosed) return undefined;
    const message = `The mission ${JSON.stringify(call.mission)} is closed. New work needs a new mission.`;
    return { block: reject({ code: "closed", message }) };
  },
};
