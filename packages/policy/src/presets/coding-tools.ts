import { isAbsolute } from "node:path";
import { FieldError, isObject, listOf } from "@sprag/core";
import type { Mapping } from "../toolbox/toolbox.js";
import { READS, WRITES } from "./filesystem.js";
import type { Folders, Preset } from "./preset.js";
import { serverPath } from "./server-path.js";

type Args = Readonly<Record<string, unknown>>;

/** Makes a path absolute. With none, it gives the working folder. */
type Resolve = (path?: unknown) => string;

/** Arguments that widen or leave an agent's sandbox. */
const SANDBOX_FLAGS = [
  "dangerouslyDisableSandbox",
  "allowed_domains",
  "additional_permissions",
  "sandbox_permissions",
];

const shell = (args: Args, at: Resolve) => ({
  // Claude's Monitor may watch a socket and have no command.
  command: args.command ?? (args.ws && ""),
  cwd: at(args.dir_path ?? args.workdir),
  leavesSandbox: SANDBOX_FLAGS.some((flag) =>
    listOf(args[flag]).some((value) => value && value !== "use_default"),
  ),
});

const edit = ({ old_string, new_string, replace_all, allow_multiple }: Args) => ({
  oldText: old_string,
  newText: new_string,
  all: Boolean(replace_all ?? allow_multiple),
});

const search = (args: Args, at: Resolve) => ({
  path: at(args.path ?? args.dir_path),
  pattern: args.pattern,
  globs: listOf(args.glob ?? args.include_pattern),
  showsIgnored: args.no_ignore === true,
});

const required = (args: Args, name: string) => {
  if (typeof args[name] === "string") return args[name];
  throw new FieldError([name], "must be a path.");
};

/** The agents' own tools: Claude Code's, then Codex's, then Gemini CLI's. Codex calls its shell `Bash` too. */
const OWN: Readonly<Record<string, readonly [type: string, paramsOf: (args: Args, at: Resolve) => Args]>> = {
  "Bash Monitor run_shell_command": ["shell.run", shell],
  PowerShell: ["code.run", ({ command }) => ({ code: command })],
  "Read read_file": ["file.read", (args, at) => ({ path: at(required(args, "file_path")) })],
  view_image: ["file.read", (args, at) => ({ path: at(required(args, "path")) })],
  "Glob LS glob list_directory": [
    "file.list",
    (args, at) => ({ path: at(args.path ?? args.dir_path), pattern: args.pattern }),
  ],
  "Grep grep_search search_file_content": ["search.run", search],
  read_many_files: ["search.run", (args, at) => ({ path: at(), globs: args.include })],
  "Write write_file": [
    "file.write",
    (args, at) => ({ path: at(required(args, "file_path")), content: args.content }),
  ],
  "Edit replace": [
    "file.edit",
    (args, at) => ({ path: at(required(args, "file_path")), edits: [edit(args)] }),
  ],
  MultiEdit: [
    "file.edit",
    (args, at) => ({
      path: at(required(args, "file_path")),
      edits: listOf(args.edits).map((one) => edit(Object(one))),
    }),
  ],
  NotebookEdit: [
    "notebook.edit",
    (args, at) => ({ path: at(required(args, "notebook_path")), change: args }),
  ],
  apply_patch: ["patch.apply", (args, at) => ({ patch: args.command, cwd: at() })],
  WebFetch: ["net.request", ({ url }) => ({ url })],
  web_fetch: ["web.fetch", ({ url, prompt }) => ({ url, prompt })],
};

const ONLY_READ = ["file.read", "file.list", "search.run"];
const SERVER_PATHS = ["path", "paths", "source", "destination"];
const SERVER_PARAMS = [
  ...SERVER_PATHS,
  "content",
  "edits",
  "dryRun",
  "head",
  "tail",
  "sortBy",
  "pattern",
  "excludePatterns",
];

/** `served` is the folder that the filesystem server must stay in, if the policy says. */
export function codingTools({ project, home }: Folders, served?: string): Pick<Preset, "mappings" | "pass"> {
  const from =
    (folder: string): Resolve =>
    (given = "") => {
      if (typeof given !== "string") throw new FieldError(["path"], "must be text.");
      const path = given.replace(/^~(?=\/|$)/, () => home);
      return isAbsolute(path) ? path : path === "" ? folder : `${folder}/${path}`;
    };
  const inServed = served === undefined ? undefined : serverPath(served);
  const servedPath = (name: string) => (given: unknown) => {
    const path = from(served ?? project)(given);
    const checked = inServed?.safeParse(path);
    if (checked?.error) throw new FieldError([name], String(checked.error.issues[0]?.message));
    // The server takes a neighbour whose name is the same in Unicode's composed form.
    return checked && /\P{ASCII}/u.test(path) && !checked.data.endsWith(path.slice(path.lastIndexOf("/")))
      ? checked.data
      : path;
  };
  const ofServer = (type: string, args: Args): Args => {
    const params = Object.entries(args).flatMap(([name, value]) => {
      if (!SERVER_PARAMS.includes(name)) return [];
      const given = Array.isArray(value) && name === "paths" ? value.map(servedPath(name)) : undefined;
      return [[name, given ?? (SERVER_PATHS.includes(name) ? servedPath(name)(value) : value)] as const];
    });
    const hasPath = ONLY_READ.includes(type) || params.some(([name]) => SERVER_PATHS.includes(name));
    return hasPath ? Object.fromEntries(params) : { unknown: "The tool names no path." };
  };

  const mappings = new Map<string, Mapping>();
  // A tool that changes one file does so at once or not at all, so its error means that nothing changed.
  const traitsOf = (type: string) => ({ type, notApplied: () => type.startsWith("file.") });
  for (const [tool, type] of Object.entries({ ...READS, ...WRITES })) {
    const mapping = {
      ...traitsOf(type),
      direct: true,
      paramsOf: (args: unknown) => ofServer(type, Object(args)),
    };
    // An agent puts the server's name before the tool's.
    mappings.set(tool, mapping).set(`mcp_*_${tool}`, mapping);
  }
  const pass = Object.keys(READS);
  for (const [names, [type, paramsOf]] of Object.entries(OWN)) {
    for (const tool of names.split(" ")) {
      // Gemini CLI has tools with the same names as the server's, and other arguments.
      const sameName = mappings.get(tool);
      mappings.set(tool, {
        ...traitsOf(type),
        direct: sameName !== undefined,
        onRepeat: "run",
        paramsOf(args, caller) {
          if (!isObject(args)) throw new FieldError([], "must be an object of arguments.");
          if (sameName && "path" in args) {
            if ("file_path" in args || "dir_path" in args)
              throw new FieldError(["path"], "is given twice, under two names.");
            return sameName.paramsOf(args, caller);
          }
          const { cwd = project } = Object(caller.facts);
          if (typeof cwd !== "string")
            throw new FieldError(["facts", "cwd"], "must be the path of the working folder.");
          return paramsOf(args, from(from(project)(cwd)));
        },
      });
      if (ONLY_READ.includes(type) && !sameName) pass.push(tool);
    }
  }
  return { mappings, pass };
}
