export { compare } from "./compare.js";
export { conclude, type Evidence } from "./conclude.js";
