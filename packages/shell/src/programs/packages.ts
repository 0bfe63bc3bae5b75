import type { Program, Programs } from "../base/program.js";

const publishes: Program = {
  effect: "package.publish",
  with: { "--dry-run --help": { effect: "process.run" } },
};
const runs: Program = {
  operands: "command",
  options: { text: "-p --package --with --from --python", shell: "-c --call" },
};
const script: Program = { model: "packageScript" };
const publisher = (names: string): Program => ({ commands: { [names]: publishes } });

const JAVASCRIPT: Programs = {
  "publish pub pu publi publis unpublish deprecate": publishes,
  "run run-script rum urn test t tst start stop restart": script,
  "dist-tag dist-tags": publisher("add rm"),
  "exec x dlx": runs,
  "install i ci add remove uninstall update view info ls list audit outdated why pack init link config": {},
};
const options = {
  cwd: "-C --prefix --cwd --dir",
  text: "-w --workspace -F --filter --registry --tag --loglevel --otp",
};

/** Package managers, and the programs that publish. */
export const packages: Programs = {
  npm: { options, commands: JAVASCRIPT },
  pnpm: {
    options: { ...options, text: "-F --filter --registry --tag --loglevel --otp" },
    commands: { ...JAVASCRIPT, "*": script },
  },
  yarn: {
    options,
    commands: {
      ...JAVASCRIPT,
      npm: publisher("publish"),
      "workspace workspaces": { model: "yarnWorkspace", operands: ["text", "command"] },
      "*": script,
    },
  },
  bun: { options: { ...options, code: "-e -p --eval --print" }, commands: { ...JAVASCRIPT, "*": script } },
  "npx pnpx bunx uvx": { ...runs, effect: "none" },
  "run-s run-p npm-run-all": { model: "packageScripts" },
  "uv poetry pdm hatch pipenv pipx flit bundle": { commands: { publish: publishes, "run exec": runs } },
  "lerna changeset @changesets/cli maturin jsr vsce ovsx": publisher("publish"),
  "semantic-release release-it np": publishes,
  goreleaser: {
    commands: { release: { ...publishes, with: { "--snapshot --help": { effect: "process.run" } } } },
  },
  cargo: { commands: { "publish yank": publishes, release: { with: { "-x --execute": publishes } } } },
  "pip pip3": { commands: { install: { options: { write: "-t --target --prefix" } } } },
  twine: publisher("upload"),
  gem: publisher("push yank"),
  "mvn mvnw gradle gradlew": {
    anywhere: true,
    commands: { "*ToMavenLocal": {}, "deploy *:deploy release:perform publish* *:publish*": publishes },
  },
  dotnet: { commands: { nuget: publisher("push") } },
  "docker podman": {
    options: { text: "-H --host --context" },
    commands: {
      push: publishes,
      "stack service": { commands: { "deploy create update scale rm": { effect: "infra.change" } } },
      "image manifest compose": publisher("push"),
      "build buildx": { with: { "--push": publishes } },
    },
  },
};
