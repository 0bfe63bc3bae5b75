export * as marks from "../tables/marks.js";
export * as ownerSets from "../tables/owner-sets.js";
