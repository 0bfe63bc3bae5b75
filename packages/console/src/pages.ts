// The build replaces this module with its result (see tsup.config.ts), so the package needs no esbuild or preact.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** One HTML file with its script and style inside, and the content security policy that admits only those. */
interface Page {
  readonly html: string;
  readonly policy: string;
}

export type Pages = Readonly<Record<"console" | "verifier", Page>>;

const hashOf = (source: string): string => `'sha256-${createHash("sha256").update(source).digest("base64")}'`;

/** The licences of the libraries among a page's inputs, which must travel with their code. */
function licencesOf(inputs: readonly string[]): string {
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  return [...folders]
    .map(
      (folder) => `${folder.split("node_modules/").at(-1)}\n\n${readFileSync(`${folder}/LICENSE`, "utf8")}`,
    )
    .join("\n");
}

async function buildPage(entry: string, title: string, connect: "'self'" | "'none'"): Promise<Page> {
  const { build } = await import("esbuild");
  const { outputFiles, metafile } = await build({
    entryPoints: [fileURLToPath(new URL(`../browser/${entry}`, import.meta.url))],
    outdir: "page",
    write: false,
    metafile: true,
    bundle: true,
    minify: true,
    format: "iife",
    target: ["chrome120", "firefox119", "safari17"],
    logLevel: "silent",
  });
  const output = (extension: string) => outputFiles.find(({ path }) => path.endsWith(extension))?.text ?? "";
  const [script, style] = [output(".js"), output(".css")];
  const policy = [
    "default-src 'none'",
    `script-src ${hashOf(script)}`,
    `style-src ${hashOf(style)}`,
    `connect-src ${connect}`,
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ].join("; ");
  // The policy is in the page too, where it holds for a copy that is opened from disk.
  const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<link rel="icon" href="data:,">
<style>${style}</style>
<body>
<noscript>This page needs JavaScript.</noscript>
<script>${script}</script>
</body>
</html>
<!-- This page includes:

${licencesOf(Object.keys(metafile.inputs))}-->
`;
  return { html, policy };
}

export async function buildPages(): Promise<Pages> {
  return {
    console: await buildPage("console/main.tsx", "Sprag console", "'self'"),
    verifier: await buildPage("verifier/main.tsx", "Sprag verifier", "'none'"),
  };
}
