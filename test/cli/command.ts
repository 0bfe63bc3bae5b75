import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { expect, inject } from "vitest";

const bin = inject("commandFolder");

async function run(command, args, env = {}) {
  const child = spawn(command, args, { env: { PATH: `${bin}:${process.env.PATH}`, ...env }, cwd: bin });
  child.stdin.end();
  const [stdout, stderr, [code]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  return { code, stdout, stderr };
}

/** Runs the command as a child process. */
export const sprag = (...args) => run("sprag", args);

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
