import type { LocalEffect } from "../call/local.js";

export const RUN_EFFECTS: readonly LocalEffect[] = [];
