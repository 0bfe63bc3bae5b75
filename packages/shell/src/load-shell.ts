import * as script from "./script.js";

/** The parser, with all that is known of programs. In the hook's bundle, this call is what loads them. */
export const loadShell = (): typeof script => script;
