import type { Program, Programs } from "../base/program.js";

const discards: Program = { effect: "git.discard", operands: "text" };
const names: Program = { operands: "text" };
const MESSAGE = { text: "-m --message --author", read: "-F --file" };

export const git: Programs = {
  "git hub": {
    options: {
      cwd: "-C --work-tree",
      text: "-c --git-dir --namespace --config-env --attr-source",
      write: "--output",
    },
    commands: {
      push: {
        effect: "none",
        model: "gitPush",
        options: { text: "-o --push-option --repo" },
        with: { "-n --dry-run": { ...names, effect: "process.run", model: undefined } },
      },
      "reset read-tree": { ...names, with: { "--hard --reset": discards } },
      checkout: { model: "gitCheckout", options: { text: "-b -B --orphan" } },
      restore: { model: "gitRestore", options: { text: "-s --source" } },
      "switch checkout-index": { ...names, with: { "-f --force --discard-changes": discards } },
      switch: { model: "gitStartBranch", options: { text: "-C --force-create" } },
      clean: {
        effect: "none",
        model: "gitClean",
        options: { text: "-e --exclude" },
        with: { "-n --dry-run": { ...names, effect: "process.run", model: undefined } },
      },
      stash: {
        model: "gitStash",
        options: MESSAGE,
        commands: { "drop clear": discards, "show list": { model: "gitHistory" } },
      },
      branch: { model: "gitBranch" },
      reflog: { ...names, commands: { "expire delete": discards } },
      "update-ref": { ...names, with: { "-d": discards } },
      worktree: {
        ...names,
        commands: {
          remove: { ...names, with: { "-f --force": discards } },
          add: { model: "gitStartBranch", options: { text: "-b -B" } },
        },
      },
      "filter-branch filter-repo": discards,
      rm: {
        operands: "delete",
        with: {
          "-f --force": { effect: "git.discard" },
          "--cached -n --dry-run": { effect: "process.run", operands: "list" },
        },
      },
      mv: { model: "move" },
      "apply am": {
        model: "diff",
        options: { text: "-p --directory" },
        with: { "--check --stat --numstat --cached": { model: undefined } },
      },
      "show cat-file diff log blame annotate archive": {
        model: "gitHistory",
        options: { text: "-S -G -n --grep --author" },
      },
      grep: { operands: ["text", "word"] },
      "commit tag merge notes": { options: MESSAGE },
      "status ls-files ls-tree check-ignore remote fetch pull": names,
      config: { model: "gitConfig", options: { text: "-f --file --type --default" } },
      "rev-parse": { model: "gitRoot" },
      clone: { operands: ["url", "write"], options: { text: "-b --branch --depth -o --filter" } },
      rebase: { ...names, options: { shell: "-x --exec" } },
      submodule: {
        commands: {
          foreach: { effect: "code.run", operands: "line" },
          "deinit update": { ...names, with: { "-f --force": discards } },
        },
      },
      bisect: { commands: { run: { operands: "command" } } },
      "*": { model: "gitAlias" },
    },
  },
  gh: {
    options: { text: "-t -b -m --title --body -R --repo" },
    commands: {
      release: { commands: { "create upload": { effect: "package.publish" } } },
      repo: {
        commands: {
          "delete archive": { effect: "infra.change" },
          sync: { ...names, with: { "--force": discards } },
        },
      },
      api: { effect: "net.request", options: { upload: "-F --field", read: "--input" } },
    },
  },
};
