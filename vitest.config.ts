import { fileURLToPath } from "node:url";
import { transform } from "esbuild";
import { defineConfig } from "vitest/config";

const packages = fileURLToPath(new URL("packages", import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^sprag$/, replacement: `${packages}/sdk/src/index.ts` },
      { find: /^sprag\/(.+)$/, replacement: `${packages}/sdk/src/$1.ts` },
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
  test: { include: ["test/**/*.test.ts"], testTimeout: 60_000, hookTimeout: 60_000 },
});
