import {
  existsSync,
  linkSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { defineEffect, field, governed } from "sprag";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { gist, openPolicy } from "../policy/files.js";
import { deny, openShop } from "../support/shop.js";

/** A folder with files and links. Its base is itself reached through a link. */
function tree(files, links = {}) {
  const top = realpathSync(mkdtempSync(join(tmpdir(), "sprag-paths-")));
  onTestFinished(() => rmSync(top, { recursive: true }));
  const at = (name) => join(top, "real", name);
  for (const name of [...files, ...Object.keys(links)]) mkdirSync(dirname(at(name)), { recursive: true });
  for (const name of files) writeFileSync(at(name), "");
  for (const [name, target] of Object.entries(links)) symlinkSync(target, at(name));
  symlinkSync("real", join(top, "base"));
  return { at, base: join(top, "base") };
}

async function openFiles({ base }, policy) {
  const path = field.path({ base });
  const onOne = (type, schema = path, more = {}) =>
    defineEffect({
      type,
      params: z.object({ file: schema }),
      target: (p) => `file:${p.file}`,
      onRepeat: "run",
      ...more,
    });
  const effects = {
    read: onOne("file.read"),
    write: onOne("file.write"),
    edit: onOne("file.edit"),
    delete: onOne("file.delete"),
    shred: onOne("file.shred", field.path({ base, entry: true })),
    vault: onOne("file.vault", path, { secret: ["file"] }),
    move: defineEffect({
      type: "file.move",
      params: z.object({ file: path, to: path }),
      target: (p) => [`file:${p.file}`, `file:${p.to}`],
      onRepeat: "run",
    }),
  };
  const { firewall, ana } = await openShop({
    effects: Object.values(effects),
    policy,
    secretKey: "k".repeat(32),
  });
  const call = (tool, file, to?, act = () => "done") =>
    governed(firewall, { tool, effect: effects[tool] }, (_, { params }) => act(params))({ file, to });
  return { call, ana, effects, verdict: async (...args) => gist(await call(...args)) };
}

const onEnv = {
  target: ({ target }) => target.some((name) => name.endsWith("/.env")),
  params: ({ params }) => params.file.endsWith("/.env"),
};

test.each(Object.keys(onEnv))(
  "a rule on %s sees each name of a path, and each entry of a folder",
  async (on) => {
    const place = tree(["settings/dev", "deep/er/.env", "plain/a"], {
      "app/.env": "../settings/dev",
      harmless: "app/.env",
      linked: "app",
      direct: "deep/er/.env",
    });
    const rules = [{ name: "env", effect: "file.*", when: onEnv[on], action: "deny" }];
    const { verdict, call } = await openFiles(place, { default: "allow", rules });
    for (const name of [
      "app/.env",
      "harmless",
      "linked/.env",
      "plain/../app/.env",
      "direct",
      join(place.base, "app/.env"),
    ])
      expect(await verdict("write", name), name).toBe("blocked env");
    for (const folder of ["app", "deep"]) {
      for (const tool of ["delete", "shred"]) expect(await verdict(tool, folder)).toBe("blocked env");
      expect(await verdict("move", folder, "away")).toBe("blocked env");
    }
    expect((await call("delete", "deep")).reasons[0].message).toContain(place.at("deep/er/.env"));
    expect(await verdict("move", "plain", "away")).toBe("unverified");
    expect(await verdict("write", "deep")).toBe("unverified");
  },
);

test("a secret path is judged under both names too, and neither is shown", async () => {
  const rules = [{ name: "env", effect: "file.*", when: onEnv.params, action: "deny" }];
  const { call } = await openFiles(tree(["dev"], { ".env": "dev" }), { default: "allow", rules });
  const outcome = await call("vault", ".env");
  expect(gist(outcome)).toBe("blocked env");
  expect(JSON.stringify(outcome)).not.toContain(".env");
});

test("each name needs a rule that allows it, and the base may be spelt either way", async () => {
  const place = tree(["docs/a"], { outer: "docs/a" });
  const when = ({ params }) => params.file.startsWith(place.at("docs/"));
  const { verdict } = await openFiles(place, {
    default: "deny",
    rules: [{ name: "docs", effect: "file.edit", when, action: "allow" }],
  });
  expect(await verdict("edit", join(place.base, "docs/a"))).toBe("unverified");
  expect(await verdict("edit", "outer")).toBe("blocked default");
});

test("a move is judged for where a folder's entries arrive, and a move or an edit for what it shows", async () => {
  const rules = [
    {
      name: "keys",
      effect: "file.move",
      when: ({ params }) => params.to.endsWith(".ssh/keys"),
      action: "deny",
    },
    {
      name: "unseen",
      effect: "file.read",
      when: ({ params }) => params.file.includes("/private/"),
      action: "deny",
    },
  ];
  const { verdict } = await openFiles(tree(["made/keys", "top/private/a"]), { default: "allow", rules });
  expect(await verdict("move", "made", ".ssh")).toBe("blocked keys");
  expect(await verdict("edit", "top/private/a")).toBe("blocked unseen");
  for (const name of ["top", "top/private/a"])
    expect(await verdict("move", name, "away")).toBe("blocked unseen");
  expect(await verdict("write", "top/private/a")).toBe("unverified");
  expect(await verdict("move", "made/keys", "top/private/b")).toBe("unverified");
});

test("deleting a link leaves what it leads to", async () => {
  const place = tree(["kept/.env"], { link: "kept" });
  const rules = [{ name: "env", effect: "file.*", when: onEnv.target, action: "deny" }];
  const { verdict } = await openFiles(place, { default: "allow", rules });
  expect(await verdict("delete", "link", undefined, ({ file }) => rmSync(file, { recursive: true }))).toBe(
    "unverified",
  );
  expect([existsSync(place.at("link")), existsSync(place.at("kept/.env"))]).toEqual([false, true]);
});

test("a denial holds for a file that has become a link, and for one in a folder", async () => {
  const place = tree(["app/.env", "app/z", "dev", "other/a"]);
  const { call, verdict, ana } = await openFiles(place, { default: "ask" });
  await deny(ana, await call("delete", "app/.env"));
  // A newer denial in the same folder, which covers no delete, must not hide the first.
  await deny(ana, await call("write", "app/z"));
  expect(await verdict("delete", "app")).toBe("blocked denied");
  expect((await call("delete", "other")).status).toBe("pending");
  rmSync(place.at("app/z"));
  symlinkSync("../dev", place.at("app/z"));
  expect(await verdict("write", "app/z")).toBe("blocked denied");
});

test("the other names are no part of the effect", async () => {
  const { effects } = await openFiles(tree(["dev"], { ".env": "dev" }), {});
  expect(JSON.stringify(effects.write({ file: ".env" }))).toBe(
    JSON.stringify(effects.write({ file: "dev" })),
  );
});

test("a folder of 10,000 entries is judged, and a larger one is blocked", async () => {
  const place = tree(["big/0"]);
  for (let index = 1; index < 10_000; index++) linkSync(place.at("big/0"), place.at(`big/${index}`));
  const { call } = await openFiles(place, { default: "allow" });
  expect((await call("move", "big", "away")).status).toBe("unverified");
  writeFileSync(place.at("big/more"), "");
  expect((await call("move", "big", "away")).reasons).toMatchObject([
    { code: "invalid_effect", field: "file", message: expect.stringContaining("10,000") },
  ]);
});

test("a policy file's paths are judged alike, also for a read that passes", async () => {
  const { base } = tree(["dev"], { "app/.env": "../dev" });
  const { call, loaded } = await openPolicy(`default: allow
effects:
  doc.read: { params: { path: { type: path, base: ${base} } } }
  doc.archive: { params: { path: { type: path, base: ${base}, entry: true } } }
tools: { read: { effect: doc.read }, archive: { effect: doc.archive } }
pass: [read]
rules: [{ name: env, effect: "doc.*", when: 'params.path.endsWith(".env")', action: deny }]
`);
  expect(loaded.checkPass(loaded.callFor("read", { path: "app/.env" }))).toMatchObject([{ name: "env" }]);
  expect(loaded.checkPass(loaded.callFor("read", { path: "app" }))).toEqual([]);
  expect(gist(await call("archive", { path: "app" }))).toBe("blocked env");
});
