import type { Program, Programs } from "../base/program.js";

const interpreter = (options: Program["options"], more?: Program): Program => ({
  model: "interpreter",
  operands: "script",
  options,
  ...more,
});

/** Interpreters, and clients that run statements. */
export const languages: Programs = {
  "python python[23]* pypy*": interpreter({ code: "-c", command: "-m", text: "-W -X" }),
  "node nodejs tsx ts-node": interpreter({
    code: "-e -p --eval --print",
    text: "--import -r --require --loader --run",
    word: "--env-file",
  }),
  "perl ruby": interpreter({ code: "-e -E", text: "-I -M" }),
  php: interpreter({ code: "-r" }),
  "lua Rscript osascript": interpreter({ code: "-e" }),
  "fish pwsh powershell cmd": { effect: "code.run" },
  deno: {
    commands: {
      eval: { effect: "code.run" },
      run: { operands: ["script", "word"] },
      publish: { effect: "package.publish" },
    },
  },
  "make gmake": { model: "make", options: { cwd: "-C --directory", text: "-f --file" } },
  "sqlite3 duckdb": { effect: "code.run", operands: ["word", "text"] },
};
