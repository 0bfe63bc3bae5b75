import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { shell } from "../cli/command.js";
import { scratchFolder } from "../support/stores.js";
import { codesOf, openDesk, write } from "./desk.js";
import { makeProject, openRepository } from "./repository.js";

const hasBubblewrap = spawnSync("bwrap", ["--version"]).status === 0;
beforeEach(({ skip }) => skip(!hasBubblewrap && !process.env.CI, "Install bubblewrap to test isolation."));

async function loopbackPort() {
  const server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

test("an isolated command and check reach only the candidate, where the same ones otherwise reach everything", async () => {
  const [outside, home, port] = [
    scratchFolder(),
    write(scratchFolder(), { notes: "" }),
    await loopbackPort(),
  ];
  const { top } = makeProject();
  const probes = {
    outside: `touch ${outside}/written`,
    project: `cat ${top}/a.txt`,
    ledger: `cat ${top}/.sprag/sprag.db`,
    key: `cat ${top}/.sprag/sprag.db.key`,
    home: `cat ${home}/notes`,
    objects: 'test -w ".git/objects/$(cat .git/objects/info/alternates)"',
    loopback: `: </dev/tcp/127.0.0.1/${port}`,
  };
  const lines = Object.entries(probes).map(([name, line]) => `(${line}) &>/dev/null && echo -n "${name} "`);
  const contract = { checks: [{ name: "probe", command: "bash probe.sh; false" }] };
  write(top, { "probe.sh": `${lines.join("\n")}\ntrue`, "c.yaml": JSON.stringify(contract) });
  async function reached(flags) {
    const line = `sprag run --contract c.yaml ${flags} --json -- bash -c 'bash probe.sh > found; touch b; git add b; git commit -qm b && git mv probe.sh p && { echo "echo $(cat found)/"; cat p; } > probe.sh'`;
    const { stdout } = await shell(`cd ${top} && ${line}`, { HOME: home, TMPDIR: scratchFolder() });
    return JSON.parse(stdout)
      .evidence[0].output.split("/\n")
      .map((names) => names.trim());
  }
  expect(await reached("--isolate")).toEqual(["", ""]);
  expect(await reached("--isolate --network")).toEqual(["loopback", "loopback"]);
  expect(readdirSync(outside)).toEqual([]);
  const everything = Object.keys(probes).join(" ");
  expect(await reached("")).toEqual([everything, everything]);
}, 120_000);

test("a mount is read-only, and shows nothing of the root, the ledger or the project beneath it", async () => {
  const around = write(scratchFolder(), { program: "agent" });
  const top = join(around, "project");
  makeProject().sh(`git clone -q . ${top}`);
  const { run, sent, reopen } = await openRepository({ project: { top }, isolate: { mounts: [around] } });
  const { output, evidence } =
    await run(`cat ${around}/program; ls -A ${top}; if touch ${around}/x 2>/dev/null; then exit 1; fi
    echo '{"tool":"notify","args":{"to":"ops","text":"hi"}}' >> "$SPRAG_OUTBOX"`);
  expect([output, evidence, sent]).toEqual(["agent", [], ["hi"]]);
  await expect(reopen({ options: { isolate: { mounts: [join(top, ".sprag")] } } })).rejects.toThrow(
    /Sprag's own/,
  );
});

test("the repair of an isolated run is isolated", async () => {
  const { runs, reopen, from } = await openDesk({ isolate: true });
  const { id } = await runs.execute(({ exec }) => exec("false"));
  const plain = await reopen({ options: { isolate: false } });
  expect(codesOf(await plain.runs.repair(id, ({ exec }) => exec(`test ! -e ${from}`)))).toEqual([]);
});

test("without bubblewrap nothing runs", async () => {
  vi.stubEnv("PATH", scratchFolder());
  await expect(openDesk({ isolate: true })).rejects.toThrow(/cannot be isolated.*install bubblewrap/);
});
