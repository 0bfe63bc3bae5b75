import { readdirSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { fileURLToPath } from "node:url";
import ts from "typescript";

const root = fileURLToPath(new URL("../..", import.meta.url));
export const read = (path) => readFileSync(join(root, path), "utf8");
export const workspaces = readdirSync(join(root, "packages"));

export function nodesOf(node, found = []) {
  found.push(node);
  node.forEachChild((child) => void nodesOf(child, found));
  return found;
}

/** `loads` says when the import takes effect. `import { type A }` still loads its module, under verbatimModuleSyntax. */
function importOf(node) {
  if (ts.isImportDeclaration(node) || (ts.isExportDeclaration(node) && node.moduleSpecifier)) {
    const typeOnly = node.isTypeOnly || node.importClause?.phaseModifier === ts.SyntaxKind.TypeKeyword;
    return { specifier: node.moduleSpecifier.text, loads: typeOnly ? "never" : "at once" };
  }
  if (ts.isImportTypeNode(node)) return { specifier: node.argument.literal.text, loads: "never" };
  if (
    ts.isCallExpression(node) &&
    node.expression.kind === ts.SyntaxKind.ImportKeyword &&
    ts.isStringLiteralLike(node.arguments[0])
  )
    return { specifier: node.arguments[0].text, loads: "later" };
  return [];
}

/** A file of `packages/`, with the workspace or the outside package that each of its imports names. */
export function parse(path, text) {
  const nodes = nodesOf(ts.createSourceFile(path, text, ts.ScriptTarget.Latest, true));
  const imports = nodes.flatMap(importOf).map((found) => {
    const { specifier } = found;
    if (specifier.startsWith("."))
      return { ...found, file: posix.join(posix.dirname(path), specifier).replace(/\.js$/, ".ts") };
    const [, workspace, entry = "index"] = /^@sprag\/([^/]+)(?:\/(.+))?$/.exec(specifier) ?? [];
    const named = workspace && JSON.parse(read(`packages/${workspace}/package.json`)).exports[`./${entry}`];
    if (workspace)
      return {
        ...found,
        workspace,
        named,
        file: posix.join("packages", workspace, named ?? `src/${entry}.ts`),
      };
    return { ...found, outside: /^(?:@[^/]+\/)?[^/]+/.exec(specifier)[0] };
  });
  return { path, workspace: path.split("/")[1], nodes, imports };
}

/** The console's pages, which have folders of their own and are no part of the layers. */
export const browserSources = readdirSync(join(root, "packages/console/browser"), { recursive: true })
  .filter((file) => /\.tsx?$/.test(file))
  .map((file) => `packages/console/browser/${file.replaceAll("\\", "/")}`)
  .map((path) => parse(path, read(path)));

export const sources = workspaces.flatMap((name) =>
  readdirSync(join(root, "packages", name, "src"), { recursive: true })
    .filter((file) => /\.tsx?$/.test(file))
    .map((file) => `packages/${name}/src/${file.replaceAll("\\", "/")}`)
    .map((path) => parse(path, read(path))),
);
