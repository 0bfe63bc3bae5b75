import type { Program, Programs } from "../base/program.js";

const wrapper = (options?: Program["options"], more?: Program): Program => ({
  effect: "none",
  operands: "command",
  options,
  ...more,
});

/** Programs that run another. */
export const wrappers: Programs = {
  "nohup setsid builtin busybox unbuffer caffeinate chronic ssh-agent xvfb-run fakeroot cross-env shx corepack microk8s k3s":
    wrapper(),
  command: wrapper({}, { with: { "-v -V": { model: "print" } } }),
  exec: wrapper({ text: "-a" }),
  env: wrapper({ text: "-u --unset", cwd: "-C --chdir", shell: "-S --split-string" }),
  "sudo doas": {
    operands: "command",
    options: { text: "-u -g -h -p -C -U --user --group", cwd: "-D --chdir" },
  },
  "su runuser script": { operands: "text", options: { shell: "-c --command" } },
  "timeout gtimeout": wrapper({ text: "-s -k --signal --kill-after" }, { operands: ["text", "command"] }),
  "nice ionice": wrapper({ text: "-n -c --adjustment" }),
  stdbuf: wrapper({ text: "-i -o -e" }),
  time: wrapper({ text: "-f --format", write: "-o --output" }),
  "strace ltrace": wrapper({ text: "-e -p -s", write: "-o" }),
  "flock taskset": wrapper({ text: "-w -E" }, { operands: ["text", "command"] }),
  watch: wrapper({ text: "-n --interval" }, { operands: "line" }),
  direnv: { commands: { exec: { operands: ["text", "command"] } } },
  "conda mamba micromamba": {
    commands: { run: { operands: "command", options: { text: "-n --name -p --prefix", cwd: "--cwd" } } },
  },
  tmux: {
    commands: {
      "new new-session new-window split-window": {
        operands: "line",
        options: { text: "-s -n -t", cwd: "-c" },
      },
    },
  },
  alias: { effect: "code.run", operands: "text" },
  "xargs parallel": wrapper(
    { text: "-I -J -n -P -L -s -d -E -j --max-args --max-procs --delimiter", read: "-a --arg-file" },
    { model: "xargs" },
  ),
  concurrently: { operands: "shell", options: { text: "-n -c -p --names" } },
  "sh bash zsh dash ksh ash": {
    effect: "none",
    model: "shell",
    operands: "script",
    options: { text: "-o -O --rcfile" },
  },
};
