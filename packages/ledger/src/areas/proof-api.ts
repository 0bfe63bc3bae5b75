export * as tree from "../tables/tree.js";
