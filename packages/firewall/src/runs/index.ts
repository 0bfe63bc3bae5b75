import type { LocalEffect } from "../call/local.js";
import { promotion, surveyPromotion } from "./promotion.js";

/** Every firewall knows these. */
export const RUN_EFFECTS: readonly LocalEffect[] = [{ definition: promotion, survey: surveyPromotion }];
