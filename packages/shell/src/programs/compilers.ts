import type { Programs } from "../base/program.js";

/** Programs that build something, at a path that an option gives. */
export const compilers: Programs = {
  "cc c++ gcc g++ clang clang++ ld rustc swiftc pandoc": { options: { write: "-o --output --out-dir" } },
  go: { commands: { "build test": { options: { write: "-o" } } } },
  javac: { options: { write: "-d" } },
  "tsc esbuild vite tsup": { options: { write: "--outDir --outFile --outdir --outfile --out-dir" } },
};
