import type { Programs } from "../base/program.js";

/** An agent may work on a policy and check a proof. Every other command acts as an owner, or opens a ledger. */
export const sprag: Programs = {
  sprag: {
    commands: {
      "check test init import verify help": {},
      explain: {
        effect: "sprag.command",
        options: { text: "--command" },
        with: { "--command": { effect: "process.run" } },
      },
      "*": { effect: "sprag.command" },
    },
  },
};
