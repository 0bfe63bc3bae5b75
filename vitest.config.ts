import { fileURLToPath } from "node:url";
import { transform } from "esbuild";
import { defineConfig, type TestProjectInlineConfiguration } from "vitest/config";
import { findPostgres } from "./test/support/postgres.js";

const packages = fileURLToPath(new URL("packages", import.meta.url));

const POSTGRES_ONLY = "test/**/*.postgres.test.ts";
const INSTALLED = "**/node_modules/**";
const SLOW = "test/**/*.slow.test.ts";

/** What `npm test` runs: every test that needs no server and is not named as slow. */
const sqlite: TestProjectInlineConfiguration = {
  extends: true,
  test: { name: "sqlite", include: ["test/**/*.test.ts"], exclude: [POSTGRES_ONLY, SLOW, INSTALLED] },
};

/** The browser, long simulations and tests that start processes by the dozen, on SQLite. */
const slow: TestProjectInlineConfiguration = {
  extends: true,
  test: { name: "slow", include: [SLOW], exclude: [INSTALLED] },
};

/** The behavioural suite again, and the tests that only PostgreSQL can run. */
const postgres: TestProjectInlineConfiguration = {
  extends: true,
  test: {
    name: "postgres",
    include: ["test/{firewall,formats,ledger}/**/*.test.ts", POSTGRES_ONLY],
    exclude: ["test/**/*.sqlite.test.ts", INSTALLED],
    globalSetup: "test/support/postgres-setup.ts",
  },
};

function hasPostgres(): boolean {
  if (findPostgres()) return true;
  const missing = "PostgreSQL is not installed (on Debian: apt-get install postgresql)";
  if (process.env.CI) throw new Error(`${missing}, and CI never skips its tests.`);
  console.warn(`${missing}, so its tests are skipped.`);
  return false;
}

export default defineConfig({
  resolve: {
    alias: [
      { find: /^sprag$/, replacement: `${packages}/sdk/src/index.ts` },
      { find: /^sprag\/(.+)$/, replacement: `${packages}/sdk/src/$1.ts` },
      { find: /^@sprag\/adapters\/(.+)$/, replacement: `${packages}/adapters/src/$1.ts` },
      { find: "@sprag/runs/ledger", replacement: `${packages}/runs/src/ledger/index.ts` },
      { find: /^@sprag\/(.+)$/, replacement: `${packages}/$1/src/index.ts` },
    ],
  },
  plugins: [
    {
      // Vitest's own transform leaves standard decorators in place, and Node cannot parse them.
      name: "standard-decorators",
      enforce: "pre",
      transform: (code, id) =>
        id.endsWith(".ts") && /^\s*@governed\b/m.test(code)
          ? transform(code, { loader: "ts", target: "es2022", sourcemap: true, sourcefile: id })
          : null,
    },
  ],
  test: {
    // Loading the source afresh for each file would take as long as the tests do.
    isolate: false,
    restoreMocks: true,
    unstubEnvs: true,
    maxWorkers: 2,
    globalSetup: "test/cli/build.ts",
    testTimeout: 60_000,
    hookTimeout: 60_000,
    projects: [sqlite, slow, ...(hasPostgres() ? [postgres] : [])],
  },
});
