import type { Programs } from "../base/program.js";

/** Programs whose words are only data. */
export const text: Programs = {
  "true false : sleep wait set shopt umask ulimit type hash jobs history expr tr yes uname whoami id hostname printenv":
    { effect: "none", operands: "text" },
  "test [": { effect: "none", model: "test" },
  "echo printf pwd dirname basename realpath which date": { effect: "none", model: "print" },
  seq: { effect: "none", model: "seq" },
  mktemp: { effect: "none", model: "mktemp", options: { text: "-p --suffix" } },
  "kill pkill pgrep ps man": { operands: "text" },
};
