export * as cursors from "../tables/cursors.js";
