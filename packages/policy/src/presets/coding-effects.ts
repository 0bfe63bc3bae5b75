import { defineEffect, implied } from "@sprag/effects";
import { type Act, actsOfCommand, actsOfPatch, actsOfReading, actsOfSearch, type Place } from "@sprag/shell";
import { z } from "zod";
import type { AnyEffect } from "../toolbox/toolbox.js";

const text = z.string();
const texts = z.array(text);
const started = z.object({ program: text, args: texts });
const partsOf = (acts: readonly Act[]) => acts.map(implied);
const pathsIn = ({ params }: Act) => Object.values(params).join(" to ");
const running =
  (what: string) =>
  ({ program, args }: z.infer<typeof started>) =>
    `${what}: ${[program, ...args].join(" ")}`;

/** Any number of these may run at once, and a denial of one says nothing of the next. */
const apart = { onRepeat: "run", shared: true } as const;

/** The calls of coding agents that amount to other effects, and those effects but for the ones on files. */
export function codingEffects(place: Omit<Place, "cwd">): AnyEffect[] {
  return [
    defineEffect({
      type: "shell.run",
      params: z.object({ command: text, cwd: text, leavesSandbox: z.boolean().default(false) }),
      describe: ({ command, cwd, leavesSandbox }) =>
        `Run in ${cwd}${leavesSandbox ? ", outside the sandbox" : ""}: ${command}`,
      implies: ({ command, cwd }) => partsOf(actsOfCommand(command, { cwd, ...place })),
      ignoreArgs: ["description", "justification", "timeout", "timeout_ms", "delay_ms"],
      ...apart,
    }),
    defineEffect({
      type: "patch.apply",
      params: z.object({ patch: text, cwd: text }),
      describe: ({ patch, cwd }) => `Patch ${actsOfPatch(patch, cwd).map(pathsIn).join(", ")}`,
      implies: ({ patch, cwd }) => partsOf(actsOfPatch(patch, cwd)),
      ...apart,
    }),
    defineEffect({
      type: "notebook.edit",
      params: z.object({ path: text, change: z.json() }),
      describe: ({ path }) => `Edit the notebook ${path}`,
      implies: ({ path }) => partsOf([{ type: "file.write", params: { path } }]),
      ...apart,
    }),
    defineEffect({
      type: "search.run",
      params: z.object({
        path: text,
        pattern: text.optional(),
        globs: texts,
        showsIgnored: z.boolean().default(false),
      }),
      describe: ({ path, pattern, globs }) =>
        pattern === undefined ? `Read ${globs.join(", ")} in ${path}` : `Search ${path} for ${pattern}`,
      implies({ path, pattern, globs, showsIgnored }) {
        if (pattern === undefined) return partsOf(actsOfReading(globs, path));
        const include = globs.filter((glob) => !glob.startsWith("!"));
        return partsOf(
          actsOfSearch(path, { patterns: [pattern], include, exclude: [], skipsIgnored: !showsIgnored }),
        );
      },
      ...apart,
    }),
    defineEffect({
      type: "web.fetch",
      params: z.object({ url: text, prompt: text }).partial(),
      describe: ({ url, prompt }) => `Fetch from the web: ${url ?? prompt}`,
      // Gemini CLI fetches each URL in its prompt.
      implies: ({ url = "", prompt = "" }) =>
        partsOf(
          (`${url} ${prompt}`.match(/https?:\/\/\S+/gi) ?? []).map((one) => ({
            type: "net.request",
            params: { url: one },
          })),
        ),
      ...apart,
    }),
    defineEffect({ type: "process.run", params: started, describe: running("Run"), ...apart }),
    defineEffect({ type: "sprag.command", params: started, describe: running("Act as an owner"), ...apart }),
    defineEffect({
      type: "code.run",
      params: z.object({ code: text }),
      describe: ({ code }) => `Run code whose effects cannot be known: ${code}`,
      opaque: true,
      ...apart,
    }),
    defineEffect({
      type: "net.request",
      params: z.object({ url: text }),
      describe: ({ url }) => `Send a request to ${url}`,
      target: ({ url }) => hostIn(url),
      ignoreArgs: ["prompt"],
      ...apart,
    }),
    defineEffect({ type: "package.publish", params: started, describe: running("Publish"), onRepeat: "run" }),
    defineEffect({
      type: "infra.change",
      params: started,
      describe: running("Change infrastructure"),
      onRepeat: "run",
    }),
    defineEffect({
      type: "git.push",
      params: z.object({
        repository: text,
        remote: text,
        refs: texts,
        force: z.boolean(),
        delete: z.boolean(),
      }),
      describe: ({ repository, remote, refs, force }) =>
        `${force ? "Force-push" : "Push"} ${refs.join(" ") || "the current branch"} of ${repository} to ${remote || "its remote"}`,
      onRepeat: "run",
    }),
    defineEffect({
      type: "git.discard",
      params: z.object({ repository: text, what: text, names: texts }),
      describe: ({ repository, what, names }) =>
        `Discard work in ${repository}: ${[what, ...names].join(" ")}`,
      onRepeat: "run",
    }),
  ] as unknown as AnyEffect[];
}

/** The host of a URL, or of `user@host:path`. */
function hostIn(url: string): string[] {
  const whole = url.includes("://") ? url : `https://${url.replace(/:(?!\d+(?:\/|$))/, "/")}`;
  const host = URL.canParse(whole) ? new URL(whole).hostname : "";
  return host === "" ? [] : [host];
}
