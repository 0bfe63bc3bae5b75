import { existsSync } from "node:fs";
import { join } from "node:path";
import { loadContract } from "@sprag/runs";
import { expect, test } from "vitest";
import { failure, shell } from "../cli/command.js";
import { scratchFolder } from "../support/stores.js";
import { filesIn, write } from "./desk.js";

const CONTRACT = `\uFEFF# What an outcome must meet.\r
protectedPaths: [AGENTS.md]\r
checks:\r
  - { name: has-notes, command: test -s notes.md }\r
tools:\r
  notify: { command: cat >> inbox }\r
`;
const PLACE = "--root .sprag --contract contract.yaml";
const NOTIFY = `echo "{\\"tool\\":\\"notify\\",\\"args\\":{\\"text\\":\\"done\\"}}" >> "$SPRAG_OUTBOX"`;

function project(files = {}) {
  const folder = write(scratchFolder(), {
    "AGENTS.md": "rules\n",
    ".git/HEAD": "main",
    "contract.yaml": CONTRACT,
    ...files,
  });
  const sh = (line) => shell(`cd ${folder} && ${line}`);
  const json = async (line) => JSON.parse((await sh(line)).stdout);
  return { folder, sh, json };
}

test("a project is imported, a bad run is listed, shown and repaired, and the files come back", async () => {
  const { folder, sh, json } = project();
  const bad = await sh(
    `sprag run ${PLACE} --from . --json -- sh -c 'ls -A; echo hi > notes.md; printf "\\033[2Jmine\\n" > AGENTS.md; ${NOTIFY}'`,
  );
  const { id, disposition } = JSON.parse(bad.stdout);
  expect([bad.code, bad.stderr, disposition]).toEqual([1, "AGENTS.md\n", "quarantined"]);
  expect(existsSync(join(folder, "inbox"))).toBe(false);
  expect(await json("sprag runs list --root .sprag --quarantined --json")).toMatchObject([{ id }]);
  expect((await sh(`sprag runs diff ${id} --root .sprag`)).stdout).toContain("-rules\n+\\u001b[2Jmine\n");

  const repair = await sh(
    `sprag runs repair ${id} ${PLACE} -- sh -c 'grep -q protected_path "$SPRAG_EVIDENCE" && echo rules > AGENTS.md; ${NOTIFY}'`,
  );
  expect(repair).toMatchObject({ code: 0, stdout: expect.stringContaining("promoted as version 1") });
  expect(
    (await sh("sprag runs export . --root .sprag --update && sprag runs export out --root .sprag")).code,
  ).toBe(0);
  expect(filesIn(join(folder, "out"))).toEqual({ "AGENTS.md": "rules\n", "notes.md": "hi\n" });
  expect(filesIn(folder)).toMatchObject({
    "notes.md": "hi\n",
    inbox: '{"text":"done"}\n',
    ".git/HEAD": "main",
  });
});

test("a rule holds a run for an owner, and resume promotes it", async () => {
  const { json } = project({
    "policy.yaml": "rules:\n  - { name: review, effect: sprag.run.promote, action: ask }\n",
  });
  const place = `${PLACE} --policy policy.yaml --json`;
  const { requestId } = await json(`sprag run ${place} -- sh -c 'echo hi > notes.md'`);
  const [{ digest }] = await json("sprag pending --store .sprag/sprag.db --json");
  const resumed = await json(
    `sprag approve ${requestId} --digest ${digest} --as ana --store .sprag/sprag.db >&2 && sprag runs resume ${place}`,
  );
  expect(resumed).toMatchObject([{ disposition: "promoted" }]);
});

test.each([
  ["--timeout 200ms -- sleep 600", "timed out"],
  ["-- sh -c 'exit 3'", "sh exited with 3"],
  ["-- sh -c 'kill -TERM $PPID; sleep 600'", "aborted"],
])("a command that does not end well is quarantined: %s", async (rest, cause) => {
  expect(await project().sh(`sprag run ${PLACE} ${rest}`)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(cause),
  });
});

test("a misspelt contract is refused before the command starts", async () => {
  const { sh } = project({ "contract.yaml": "protectedPath: [a]" });
  expect(await sh(`sprag run ${PLACE} -- echo started`)).toEqual(failure(2, "protectedPaths"));
});

test.each([
  ["", "must be a map"],
  ["protectedPaths: [a\n", "at line 2"],
  ["protectedPaths: [a]\nprotectedPaths: [b]", "unique"],
  ['// Terms\n{"protectedPaths": []}', "A comment starts with #"],
  ["resources: { db: mysql }", "needs a kind"],
  [Buffer.from("{}", "utf16le"), "UTF-8"],
])("a bad contract file is refused with its cause (%#)", async (contract, cause) => {
  const { folder } = project({ "contract.yaml": contract });
  await expect(loadContract(join(folder, "contract.yaml"))).rejects.toThrow(cause);
});
