import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, inject } from "vitest";
import { runInProcess } from "./in-process.js";

const folder = inject("commandFolder");
const PATH = `${folder}:${process.env.PATH}`;

/** The bundled command, for Node to run. */
export const BIN = join(folder, "sprag.mjs");

async function run(command, args, env = {}) {
  const child = spawn(command, args, { env: { PATH, ...env }, cwd: folder });
  child.stdin.end();
  const [stdout, stderr, [code]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  return { code, stdout, stderr };
}

/** Gives a `sprag` that has these environment variables, or this working folder. */
export const spragWith =
  ({ env = {}, cwd = folder }) =>
  (...args) =>
    runInProcess(args, { env: { PATH, ...env }, cwd });

/** Runs the command in this process, and gives its `code`, `stdout` and `stderr`. */
export const sprag = spragWith({});

/**
 * Runs the command as a child process. That is for a command that reads standard input, handles signals or ends its
 * process, as `hook`, `proxy` and `run` do, and for one that must run beside the test's own work.
 */
export const spragProcess = (...args) => run("sprag", args);

/** Runs a line of shell, with `sprag` on its path. */
export const shell = (line, env?) => run("bash", ["--norc", "-o", "pipefail", "-c", line], env);

/** What a command that must succeed prints with `--json`. */
export async function json(...args) {
  const { code, stdout, stderr } = await sprag(...args, "--json");
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  return JSON.parse(stdout);
}

/** The command that a listing offers under `label`. */
export const offered = ({ stdout }, label) => new RegExp(`^  ${label} +(sprag .*)$`, "m").exec(stdout)[1];

/** Matches the result of a command that ends with one line on standard error. */
export const failure = (code, message) => ({
  code,
  stdout: "",
  stderr: expect.stringMatching(new RegExp(`^sprag: .*${message}.*\\n$`)),
});
