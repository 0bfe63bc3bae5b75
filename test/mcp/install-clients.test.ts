import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { planInstall } from "@sprag/mcp";
import { parse } from "jsonc-parser";
import { getStaticTOMLValue, parseTOML } from "toml-eslint-parser";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/stores.js";

const setup = {
  launcher: ["/bin/node", "/sprag/dist/cli.js"],
  policy: "/p.yaml",
  storeFlag: "--store",
  store: "/s.db",
};
const proxy = (name, rest) =>
  `/sprag/dist/cli.js proxy --policy /p.yaml --store /s.db --server ${name} ${rest}`.split(" ");
const started = (name, rest) => ({ command: "/bin/node", args: proxy(name, rest) });
const url = "https://docs.test/mcp";

function config(name, contents) {
  const path = join(scratchFolder(), name);
  writeFileSync(path, typeof contents === "string" ? contents : JSON.stringify(contents));
  const text = () => readFileSync(path, "utf8");
  async function change(options) {
    const { servers, apply } = await planInstall(path, options);
    await apply?.();
    return servers;
  }
  function data() {
    const plain = text().replace("\uFEFF", "");
    return name.endsWith(".toml") ? getStaticTOMLValue(parseTOML(plain)) : parse(plain);
  }
  return { path, text, data, install: (only?) => change({ setup, only }), undo: () => change({}) };
}

const CODEX = `model = "gpt" # mine

[mcp_servers.files] # the project
command = 'npx'
args = [
  "-y", # quiet
  "files",
]

[mcp_servers.files.env]
TOKEN = "sk-env"

[mcp_servers."my.bare"]
command = "bare" # no arguments

[mcp_servers.docs]
url = "${url}"
bearer_token_env_var = "DOCS_TOKEN"
default_tools_approval_mode = "prompt"
http_headers.X-Region = "eu"
http_headers."X-Key" = "sk-key"

[[hooks.Stop]]
command = "say"
`;

const OPENCODE_SERVERS = `
    // Mine.
    "files": { "type": "local", "command": ["npx", "files"], "environment": { "A": "b" } },
    "docs": { "type": "remote", "url": "${url}", "oauth": false, "headers": { "Authorization": "Bearer {env:T}" } },
`;
const opencodeServers = {
  files: {
    type: "local",
    command: ["/bin/node", ...proxy("files", "-- npx files")],
    environment: { A: "b" },
  },
  docs: {
    type: "local",
    command: ["/bin/node", ...proxy("docs", `--token-env SPRAG_SERVER_TOKEN --url ${url}`)],
    oauth: false,
    environment: { SPRAG_SERVER_TOKEN: "{env:T}" },
  },
};

const CLIENTS = [
  {
    client: "Codex",
    name: "config.toml",
    before: CODEX,
    after: {
      model: "gpt",
      mcp_servers: {
        files: { ...started("files", "-- npx -y files"), env: { TOKEN: "sk-env" } },
        "my.bare": started("my.bare", "-- bare"),
        docs: {
          ...started(
            "docs",
            `--header-env X-Region=SPRAG_HEADER_1 --header-env X-Key=SPRAG_HEADER_2 --token-env DOCS_TOKEN --url ${url}`,
          ),
          env_vars: ["DOCS_TOKEN"],
          default_tools_approval_mode: "prompt",
          env: { SPRAG_HEADER_1: "eu", SPRAG_HEADER_2: "sk-key" },
        },
      },
      hooks: { Stop: [{ command: "say" }] },
    },
  },
  {
    client: "Codex, with inline tables",
    name: "config.toml",
    before: `[mcp_servers]\nbare = { command = "bare" }\ndocs.url = "${url}"\n`,
    after: {
      mcp_servers: { bare: started("bare", "-- bare"), docs: started("docs", `--no-token-env --url ${url}`) },
    },
  },
  {
    client: "OpenCode 1",
    name: "opencode.jsonc",
    before: `{\n  "mcp": {${OPENCODE_SERVERS}}\n}`,
    after: { mcp: opencodeServers },
  },
  {
    client: "OpenCode 2",
    name: "opencode.jsonc",
    before: `{ "mcp": { "timeout": { "startup": 5 }, "servers": {${OPENCODE_SERVERS}} } }`,
    after: { mcp: { timeout: { startup: 5 }, servers: opencodeServers } },
  },
  {
    client: "Zed",
    name: "settings.json",
    before: `// Zed settings
{ "vim_mode": true, "context_servers": {
  "bare": { "command": "bare", "args": [], "env": {} },
  "older": { "command": { "path": "npx", "args": ["files"] } },
  "docs": { "url": "${url}" },
} }`,
    after: {
      vim_mode: true,
      context_servers: {
        bare: { ...started("bare", "-- bare"), env: {} },
        older: { command: { path: "/bin/node", args: proxy("older", "-- npx files") } },
        docs: started("docs", `--no-token-env --url ${url}`),
      },
    },
  },
  {
    client: "Claude Code",
    name: ".mcp.json",
    before: `{ "mcpServers": { "docs": {\n"type": "http", "url": "${url}", "headers": { "Authorization": "Basic abc" } } } }`,
    after: {
      mcpServers: {
        docs: {
          type: "stdio",
          ...started("docs", `--header-env Authorization=SPRAG_HEADER_1 --no-token-env --url ${url}`),
          env: { SPRAG_HEADER_1: "Basic abc" },
        },
      },
    },
  },
];

test.each(CLIENTS)(
  "wraps the file of $client once, and undoes it to the byte",
  async ({ name, before, after }) => {
    for (const saved of [before, `\uFEFF${before.replaceAll("\n", "\r\n")}`]) {
      const file = config(name, saved);
      await file.install();
      expect(file.data()).toEqual(after);
      for (const comment of saved.match(/(#|\/\/) .*/g) ?? []) expect(file.text()).toContain(comment);
      for (const server of await file.install())
        expect(server).toMatchObject({ did: "kept", governed: true });
      await file.undo();
      expect(file.text()).toBe(saved);
    }
  },
);

test("a URL comes back after its client has written the file in its own way", async () => {
  const file = config(".mcp.json", { mcpServers: { docs: { type: "http", url } } });
  await file.install();
  writeFileSync(file.path, JSON.stringify(file.data(), null, 2));
  await file.undo();
  expect(JSON.parse(file.text())).toEqual({ mcpServers: { docs: { type: "http", url } } });

  const toml = config("config.toml", `[mcp_servers.docs]\nurl = "${url}"\nenabled = true\n`);
  await toml.install();
  writeFileSync(toml.path, toml.text().replace("args=", "args = "));
  await toml.undo();
  expect(toml.data()).toEqual({ mcp_servers: { docs: { url, enabled: true } } });
});

test("an undo never turns the proxy's own secret into a header", async () => {
  const file = config(".mcp.json", { mcpServers: { docs: { url, headers: { "X-Key": "k" } } } });
  await file.install();
  const edited = file.text().replace('"env":{', '"env":{"SPRAG_SECRET_KEY":"s",');
  writeFileSync(file.path, edited);
  expect(await file.undo()).toMatchObject([
    { did: "skipped", why: expect.stringContaining("Remove the rest") },
  ]);
  expect(file.text()).toBe(edited);
});

test.each([
  ["SSE", { mcpServers: { a: { type: "sse", url } } }],
  ["SSE", { mcpServers: { a: { url: "https://docs.test/sse" } } }],
  ['"oauth"', { mcp: { a: { type: "remote", url, oauth: { clientId: "x" } } } }],
  ['"headersHelper"', { mcpServers: { a: { type: "http", url, headersHelper: "x" } } }],
  ['"command"', { mcpServers: { a: { url, command: "x" } } }],
  ["twice", { mcpServers: { a: { url, headers: { key: "a", KEY: "b" } } } }],
  ["no variable", { mcp_servers: { a: { url, bearer_token_env_var: "" } } }],
  ["an extension", { context_servers: { a: { settings: {} } } }],
])("says why it cannot wrap a server (%s), and leaves it as it is", async (why, data) => {
  const file = config("client.json", data);
  expect(await file.install()).toMatchObject([{ did: "skipped", why: expect.stringContaining(why) }]);
  expect(file.data()).toEqual(data);
});

test("another program's proxy is not taken for Sprag's, and a server that was not named is reported", async () => {
  const other = { command: "node", args: ["/lib/other/cli.js", "proxy", "--policy", "a", "--", "x"] };
  const file = config("client.json", { mcpServers: { other, left: { command: "x" } } });
  expect(await file.install(["other"])).toMatchObject([
    { name: "other", did: "wrapped" },
    { name: "left", did: "kept", governed: false },
  ]);
});

test("a mistake in TOML is named by its place, and never quoted", async () => {
  const error = await config("config.toml", CODEX.replace('"sk-env"', "sk-env"))
    .install()
    .catch((thrown) => thrown);
  expect(error.message).toMatch(/config.toml:11:\d+: This is not valid TOML/);
  expect(error.message).not.toContain("sk-");
});

const keyed = "https://docs.test/s/sk-path/mcp?key=sk-query";
const table = `[mcp_servers.docs]\nurl = '${keyed}' # mine\n`;
const docsIn = (data) => (data.mcp_servers ?? data.mcpServers ?? data.mcp).docs;

test.each([
  [".mcp.json", `{ "mcpServers": { "docs": { "type": "http", "url": "${keyed}" } } }`],
  [".mcp.json", `{ "mcpServers": { "docs": { "headers": { "A": "b" },\n "url": "${keyed}" } } }`],
  [
    ".mcp.json",
    `{ "mcpServers": { "docs": { "url": "${keyed}", "headers": { "Authorization": "Bearer t" } } } }`,
  ],
  ["opencode.json", `{ "mcp": { "docs": { "type": "remote", "url": "${keyed}", "enabled": true } } }`],
  ["config.toml", table],
  ["config.toml", `${table}http_headers.A = "b" # dotted\n`],
  ["config.toml", `${table}http_headers = { A = "b" }\n`],
  ["config.toml", `${table}\n[mcp_servers.docs.http_headers]\nA = "b"\n`],
  ["config.toml", `[mcp_servers]\ndocs.url = "${keyed}"\n`],
  ["config.toml", `[mcp_servers]\ndocs = { url = "${keyed}" }\n`],
])("a URL that may hold a key goes to the environment, and comes back: %s %j", async (name, before) => {
  for (const saved of [before, `\uFEFF${before.replaceAll("\n", "\r\n")}`]) {
    const file = config(name, saved);
    await file.install();
    const { command, args = [], env, environment = env, ...rest } = docsIn(file.data());
    expect([command, args].flat().slice(-2)).toEqual(["--url-env", "SPRAG_SERVER_URL"]);
    expect(environment.SPRAG_SERVER_URL).toBe(keyed);
    expect(JSON.stringify([command, args, rest])).not.toMatch(/sk-|headers/);
    expect(await file.install()).toMatchObject([{ did: "kept", governed: true }]);
    await file.undo();
    expect(file.text()).toBe(saved);
  }
});

test("such a URL also comes back after its client has written the file in its own way", async () => {
  for (const [given, back] of [[], [{}], [{ A: "b" }, { A: "b" }]]) {
    const file = config(".mcp.json", { mcpServers: { docs: { url: keyed, headers: given } } });
    await file.install();
    writeFileSync(file.path, JSON.stringify(file.data(), null, 2));
    await file.undo();
    expect(JSON.parse(file.text()).mcpServers.docs).toEqual({ url: keyed, headers: back });
  }
  const toml = config("config.toml", table);
  await toml.install();
  writeFileSync(toml.path, toml.text().replace(/env=\{ (.*) \}/, "\n[mcp_servers.docs.env]\n$1"));
  await toml.undo();
  expect(docsIn(toml.data())).toEqual({ url: keyed, http_headers: {} });
});

test("a copy of a governed entry gets its own name, and a renamed entry keeps the one that it had", async () => {
  const staging = { ...started("staging", "-- db"), env: { DB: "staging" } };
  const mcpServers = {
    staging,
    production: { ...staging, env: { DB: "production" } },
    renamed: started("notes", "-- notes"),
  };
  const file = config(".mcp.json", { mcpServers });
  expect((await file.install()).map(({ did }) => did)).toEqual(["kept", "updated", "kept"]);
  expect(file.data().mcpServers.production.args).toEqual(proxy("production", "-- db"));
});

test("proxies that were set up by hand, and that only the environment tells apart, are not called governed", async () => {
  const byHand = (DB, ...more) => ({
    command: "sprag",
    args: ["proxy", "--policy", "p.yaml", ...more, "--", "db"],
    env: { DB },
  });
  const mcpServers = { a: byHand("a"), b: byHand("b"), c: byHand("c", "--server", "c") };
  expect(await config(".mcp.json", { mcpServers }).install()).toMatchObject([
    { did: "skipped", why: expect.stringContaining('cannot tell it from "b"') },
    { did: "skipped", why: expect.stringContaining('cannot tell it from "a"') },
    { did: "kept", governed: true },
  ]);
});

test("takes a database's URL off a command line that has it, and knows the new line as its own", async () => {
  const args = proxy("a", "--wait 5 -- x").with(5, "postgres://me:sk-db@localhost/db");
  const file = config("a.json", { mcpServers: { a: { command: "/bin/node", args } } });
  const database = { ...setup, storeFlag: "--store-file", store: "/db.url", signingKey: "/key" };
  await (await planInstall(file.path, { setup: database })).apply();
  expect(file.data().mcpServers.a.args.join(" ")).toBe(
    "/sprag/dist/cli.js proxy --policy /p.yaml --store-file /db.url --signing-key /key --server a --wait 5 -- x",
  );
  expect((await planInstall(file.path, { setup: database })).servers).toMatchObject([{ did: "kept" }]);
  await file.install();
  expect(file.data().mcpServers.a.args.join(" ")).toContain("--policy /p.yaml --store /s.db --signing-key");
  await file.undo();
  expect(file.data().mcpServers.a.command).toBe("x");
});
