import type { Program, Programs } from "../base/program.js";

const SETTINGS = { word: "--config --config-path --ignore-path --ignore-pattern --ext" };
const writesWith = (options: string): Program => ({
  options: SETTINGS,
  with: { [options]: { operands: "write" } },
});
const writesUnless = (options: string): Program => ({
  options: SETTINGS,
  operands: "write",
  with: { [options]: { operands: "word" } },
});

/** Programs that rewrite the source files that they are given. */
export const formatters: Programs = {
  "prettier gofmt goimports shfmt": writesWith("-w --write"),
  "eslint stylelint oxlint markdownlint": writesWith("--fix"),
  "clang-format autopep8 yapf": writesWith("-i --in-place"),
  "black isort rustfmt": writesUnless("--check --diff"),
  biome: { commands: { "check format lint": writesWith("--write --fix --apply") } },
  ruff: { commands: { check: writesWith("--fix"), format: writesUnless("--check --diff") } },
};
