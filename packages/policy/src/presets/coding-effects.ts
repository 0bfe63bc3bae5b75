import { defineEffect, implied } from "@sprag/effects";
import { type Act, actsOfCommand, actsOfPatch, actsOfReading, actsOfSearch, type Place } from "@sprag/shell";
import { z } from "zod";
import type { AnyEffect } from "../toolbox/toolbox.js";

const text = z.string();
const texts = z.array(text);
const started = z.object({ program: text, args: texts });
const partsOf = (acts: readonly Act[]) => acts.map(implied);

/** Any number of these may run at once, and a denial of one says nothing of the next. */
const apart = { onRepeat: "run", shared: true } as const;

/** The calls of coding agents that amount to other effects, and those effects but for the ones on files. */
export function codingEffects(env: Place["env"], programs: Place["programs"]): AnyEffect[] {
  return [
    defineEffect({
      type: "shell.run",
      params: z.object({ command: text, cwd: text, leavesSandbox: z.boolean().default(false) }),
      describe: ({ command, cwd, leavesSandbox }) =>
        `Run in ${cwd}${leavesSandbox ? ", outside the sandbox" : ""}: ${command}`,
      implies: ({ command, cwd }) => partsOf(actsOfCommand(command, { cwd, env, programs })),
      ignoreArgs: ["description", "justification", "timeout", "timeout_ms", "delay_ms"],
      ...apart,
    }),
    defineEffect({
      type: "patch.apply",
      params: z.object({ patch: text, cwd: text }),
      implies: ({ patch, cwd }) => partsOf(actsOfPatch(patch, cwd)),
      ...apart,
    }),
    defineEffect({
      type: "notebook.edit",
      params: z.object({ path: text, change: z.json() }),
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
    defineEffect({ type: "process.run", params: started, ...apart }),
    defineEffect({ type: "sprag.command", params: started, ...apart }),
    defineEffect({ type: "code.run", params: z.object({ code: text }), opaque: true, ...apart }),
    defineEffect({
      type: "net.request",
      params: z.object({ url: text }),
      target: ({ url }) => hostIn(url),
      ignoreArgs: ["prompt"],
      ...apart,
    }),
    defineEffect({ type: "package.publish", params: started, onRepeat: "run" }),
    defineEffect({ type: "infra.change", params: started, onRepeat: "run" }),
    defineEffect({
      type: "git.push",
      params: z.object({
        repository: text,
        remote: text,
        refs: texts,
        force: z.boolean(),
        delete: z.boolean(),
      }),
      onRepeat: "run",
    }),
    defineEffect({
      type: "git.discard",
      params: z.object({ repository: text, what: text, names: texts }),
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
