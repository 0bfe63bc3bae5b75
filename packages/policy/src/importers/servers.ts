import { statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, relative, resolve } from "node:path";
import { clip, isWithinPath } from "@sprag/core";
import { compileFile } from "../file/policy-file.js";
import { refusingMistakes, Source } from "../file/source.js";
import { filesystem } from "../presets/filesystem.js";

/** A tool as its server describes it. None of it can be trusted. */
export interface ListedTool {
  readonly name: string;
  readonly description?: string;
  readonly annotations?: { readonly readOnlyHint?: boolean; readonly destructiveHint?: boolean };
}

/** An MCP server with its `tools`, or with the `failure` that kept them from being listed. */
export interface ListedServer {
  readonly server: string;
  readonly tools?: readonly ListedTool[];
  readonly failure?: string;
  /** The command line that started it, and from where. */
  readonly command?: readonly string[];
  readonly cwd?: string;
}

/** What a draft does with a tool. `odd` has a name that a key would take for a glob, a server or two names. */
export type Treatment = "preset" | "read" | "destructive" | "additive" | "odd";

export interface Draft {
  readonly yaml: string;
  readonly servers: readonly DraftedServer[];
}

interface DraftedServer extends Pick<ListedServer, "server" | "failure"> {
  readonly tools: readonly (ListedTool & { readonly treatment: Treatment })[];
}

const PLAIN_TOOL = /^[\w.:-]{1,128}$/;
const PLAIN_SERVER = /^[^\s!*,\p{C}][^*,\p{C}]{0,179}$/u;

/**
 * A first policy for these servers, to be saved as `path`. Reads pass, and everything else asks.
 *
 * @throws SpragError `invalid_policy` if there are too many tools for one file.
 */
export function draftPolicy(listed: readonly ListedServer[], path: string): Promise<Draft> {
  const base = commonFolder(listed.flatMap(foldersOf));
  const inPreset = new Set(base === undefined ? [] : filesystem(base).mappings.keys());
  const servers = listed.map((one): DraftedServer => {
    const hasPreset = foldersOf(one).length > 0;
    const tools = (one.tools ?? []).map((tool) => ({
      ...tool,
      treatment: hasPreset && inPreset.has(tool.name) ? ("preset" as const) : treatmentOf(one.server, tool),
    }));
    return { server: one.server, failure: one.failure, tools };
  });
  const sections = [
    HEAD,
    servers.flatMap(leftOut),
    base === undefined ? [] : presetSection(relative(dirname(resolve(path)), base) || "."),
    namesakeSection(servers, inPreset),
    passSection(servers),
    ruleSection(servers),
    testSection(servers),
  ];
  const yaml = sections.flatMap((lines) => (lines.length > 0 ? `${lines.join("\n")}\n` : [])).join("\n");
  return refusingMistakes(async () => {
    compileFile([new Source(`${path} (as drafted)`, yaml)]);
    return { yaml, servers };
  });
}

/** By MCP's specification, a tool is taken to change things, and to be destructive, unless it says otherwise. */
function treatmentOf(server: string, { name, annotations = {} }: ListedTool): Treatment {
  if (!PLAIN_TOOL.test(name) || !PLAIN_SERVER.test(server)) return "odd";
  if (annotations.readOnlyHint === true && annotations.destructiveHint !== true) return "read";
  return annotations.destructiveHint === false ? "additive" : "destructive";
}

/** The folders of the official filesystem server. In a container it sees another disk, and so has none here. */
function foldersOf({ command = [], cwd = "." }: ListedServer): string[] {
  const at = command.findLastIndex((word) =>
    /(@modelcontextprotocol[\\/]|(^|[\\/])mcp-)server-filesystem\b/.test(word),
  );
  if (at < 0 || /(docker|podman|ssh|wsl)(\.exe)?$/.test(command[0] ?? "")) return [];
  return command
    .slice(at + 1)
    .map((word) =>
      resolve(
        cwd,
        word.replace(/^~(?=$|\/)/, () => homedir()),
      ),
    )
    .filter((folder) => statSync(folder, { throwIfNoEntry: false })?.isDirectory());
}

function commonFolder(folders: readonly string[]): string | undefined {
  let [base] = folders;
  const holdsAll = (above: string) => folders.every((folder) => isWithinPath(folder, above));
  while (base !== undefined && !holdsAll(base)) base = dirname(base) === base ? undefined : dirname(base);
  return base;
}

/** A YAML string that reads back as exactly this text, and shows nothing but ASCII. */
function scalar(text: string): string {
  if (/^[A-Za-z_][\w./-]*$/.test(text) && !/^(true|false|null)$/i.test(text)) return text;
  if (/^[ -&(-~]*$/.test(text)) return `'${text}'`;
  return JSON.stringify(text).replace(
    /[^ -~]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** A server's text as part of one comment line. */
function remark(text: string, length = 80): string {
  const line = text.replace(/[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\uFFFD]+/gu, " ").trim();
  return clip(line, length).toWellFormed();
}

const described = (line: string, { description }: ListedTool) =>
  description ? `${line} # ${remark(description)}` : line;
const having = ({ tools }: DraftedServer, wanted: Treatment) =>
  tools.filter(({ treatment }) => treatment === wanted);

const HEAD = [
  "# Drafted from what each server says of its own tools. A server can be wrong, so check each tool that passes.",
  "",
  "# What happens when no rule matches, as for a tool that a server adds later: allow, ask or deny.",
  "default: ask",
];

function leftOut(one: DraftedServer): string[] {
  const server = remark(scalar(one.server));
  if (one.failure !== undefined)
    return [`# The tools of ${server} were not listed, so the default applies. ${remark(one.failure, 200)}`];
  return having(one, "odd").map(
    ({ name }) =>
      `# The default applies to the tool ${remark(scalar(name))} of ${server}, since no key can name it safely.`,
  );
}

function presetSection(base: string): string[] {
  return [
    "# The filesystem server's tools become file.read, file.list, file.write, file.edit, file.mkdir and file.move.",
    "# Its reads pass, and its changes are read back from disk. Paths must stay in base.",
    "presets:",
    `  - filesystem: { base: ${scalar(base)} }`,
  ];
}

function namesakeSection(servers: readonly DraftedServer[], inPreset: ReadonlySet<string>): string[] {
  const lines = servers.flatMap(({ server, tools }) =>
    tools
      .filter(({ name, treatment }) => inPreset.has(name) && treatment !== "preset" && treatment !== "odd")
      .map(({ name }) => `  ${scalar(`${server}/${name}`)}: { effect: mcp.${name} }`),
  );
  return lines.length === 0
    ? []
    : ["# These only share a name with one of the preset's tools.", "tools:", ...new Set(lines)];
}

function passSection(servers: readonly DraftedServer[]): string[] {
  const lines = servers.flatMap((one) =>
    having(one, "read").map((tool) => described(`  - ${scalar(`${one.server}/${tool.name}`)}`, tool)),
  );
  return lines.length === 0
    ? []
    : [
        "# Tools that say that they only read. They leave no receipt, and only deny rules apply to them.",
        "pass:",
        ...lines,
      ];
}

function ruleSection(servers: readonly DraftedServer[]): string[] {
  const rule = (one: DraftedServer, treatment: Treatment, action: string) =>
    having(one, treatment).length === 0
      ? []
      : [
          `- name: ${scalar(`${one.server}-${treatment}`)}`,
          `  when: ${scalar(`server == ${JSON.stringify(one.server)}`)}`,
          `  action: ${action}`,
          "  effect:",
          ...having(one, treatment).map((tool) => described(`    - ${scalar(`mcp.${tool.name}`)}`, tool)),
        ];
  const lines = [
    ...(servers.some((one) => having(one, "preset").length > 0)
      ? ["- name: file-changes", "  action: ask", "  effect: [file.write, file.edit, file.move]"]
      : []),
    ...servers.flatMap((one) => {
      const destructive = rule(one, "destructive", "ask");
      const additive = rule(one, "additive", "ask");
      return [
        ...(destructive.length > 0
          ? ["# These are destructive, or do not say that they are not.", ...destructive]
          : []),
        ...(additive.length > 0
          ? ["# These say that they only add. To let them run unasked, change ask to allow.", ...additive]
          : []),
      ];
    }),
  ];
  if (lines.length === 0) return [];
  return [
    "# deny beats ask, and ask beats allow, in any order. A tool with no mapping is the effect mcp.<tool>.",
    "rules:",
    ...lines.map((line) => `  ${line}`),
  ];
}

function testSection(servers: readonly DraftedServer[]): string[] {
  const first = (one: DraftedServer, treatment: Treatment, expect: string) =>
    having(one, treatment)
      .slice(0, 1)
      .map(
        ({ name }) => `      - { server: ${scalar(one.server)}, tool: ${scalar(name)}, expect: ${expect} }`,
      );
  return [
    "# `sprag test` makes these calls in order. No tool runs.",
    "tests:",
    "  - name: reads pass, and destructive or unknown tools wait for an owner",
    "    calls:",
    ...servers.flatMap((one) => [...first(one, "read", "allow"), ...first(one, "destructive", "ask")]),
    "      - { tool: some_new_tool, expect: ask }",
  ];
}
