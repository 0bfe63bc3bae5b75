export { actsOfCommand, actsOfPatch, actsOfReading, actsOfSearch, type Place } from "./analyse.js";
export type { Act } from "./base/acts.js";
export { PROGRAM_EFFECTS, type Program, type Programs, ROLES } from "./base/program.js";
