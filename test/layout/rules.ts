// Each rule takes parsed files, and gives one line for each place that breaks it.
import { isBuiltin } from "node:module";
import { posix } from "node:path";
import ts from "typescript";

/**
 * What each package may import, from the first table of the architecture page. A cell names packages. "those" means
 * every row above it, and "and below" adds what the named ones may import.
 */
export function layersIn(page) {
  const layers = new Map();
  const [table] = /(?:^\|.*\n)+/m.exec(page);
  for (const [, name, cell] of table.matchAll(/^\| `([\w-]+)` \|.*\|(.*)\|$/gm)) {
    const named = [...cell.matchAll(/`([\w-]+)`/g)].map(([, other]) => other);
    const later = named.find((other) => !layers.has(other));
    if (later) throw new Error(`The row of ${name} names ${later}, which is not above it.`);
    const below = cell.includes("and below") ? named.flatMap((other) => layers.get(other)) : [];
    layers.set(name, cell.includes("those") ? [...layers.keys()] : [...named, ...below]);
  }
  return layers;
}

const importsWhere = (files, isWrong) =>
  files.flatMap((file) =>
    file.imports
      .filter((found) => isWrong(found, file))
      .map(({ specifier }) => `${file.path} imports ${specifier}`),
  );

export const againstTheLayers = (files, layers) =>
  importsWhere(files, ({ workspace, outside }, file) =>
    workspace ? !layers.get(file.workspace)?.includes(workspace) : outside === "sprag",
  );

export const pastAnEntryPoint = (files, manifestOf) =>
  importsWhere(files, ({ specifier, workspace, named, outside, file }, from) => {
    if (workspace)
      return specifier !== `@sprag/${workspace}` && !named && !manifestOf(workspace).exports["./*"];
    return !outside && !file.startsWith(`packages/${from.workspace}/`) && file !== "package.json";
  });

/** A workspace names the workspaces that it imports. Only the root's dependencies are installed for users. */
export const undeclared = (files, manifestOf, installed) =>
  importsWhere(files, ({ specifier, workspace, outside, loads }, from) => {
    const { dependencies, devDependencies } = manifestOf(from.workspace);
    if (workspace) return !(`@sprag/${workspace}` in { ...dependencies, ...devDependencies });
    return outside && loads !== "never" && !isBuiltin(specifier) && !installed.includes(outside);
  });

/** Walks what loading `paths` loads. It gives the files and packages reached, and each cycle on the way. */
export function load(files, paths) {
  const byPath = new Map(files.map((file) => [file.path, file]));
  const [reached, cycles] = [new Set(), []];
  function visit(path, trail) {
    if (trail.includes(path)) cycles.push([...trail.slice(trail.indexOf(path)), path].join(" → "));
    if (reached.has(path)) return;
    reached.add(path);
    for (const { file, outside, loads } of byPath.get(path)?.imports ?? [])
      if (loads === "at once") visit(file ?? outside, [...trail, path]);
  }
  for (const path of paths) visit(path, []);
  return { reached: [...reached], cycles };
}

/**
 * The cycles among the folders of each package, with imports of types counted too. An entry point that only lists
 * exports, and that nothing in its package imports, belongs to no folder.
 */
export function folderCycles(files) {
  const folders = new Map();
  for (const { path, imports, nodes } of files) {
    if (path.endsWith("/src/index.ts") && nodes[0].statements.every(ts.isExportDeclaration)) continue;
    const folder = folders.get(posix.dirname(path)) ?? { path: posix.dirname(path), imports: [] };
    folders.set(folder.path, folder);
    for (const { file, workspace } of imports)
      if (file && !workspace && posix.dirname(file) !== folder.path)
        folder.imports.push({ file: posix.dirname(file), loads: "at once" });
  }
  return [...new Set(load([...folders.values()], [...folders.keys()]).cycles)];
}

const IMPURE_NAMES =
  /^(?:process|globalThis|global|console|fetch|crypto|performance|require|eval|Intl|Promise|set(?:Timeout|Interval|Immediate)|queueMicrotask|systemRuntime|pacer)$/;
const IMPURE_MEMBERS =
  /^(?:Date\.now|Math\.random)$|\.(?:localeCompare|toLocale\w+|getTimezoneOffset|get(?:Hours|Day|Date|Month|FullYear))$/;

function isImpure(node) {
  if (node.kind === ts.SyntaxKind.AsyncKeyword || ts.isAwaitExpression(node)) return true;
  if (ts.isPropertyAccessExpression(node)) return IMPURE_MEMBERS.test(node.getText());
  if (ts.isNewExpression(node)) return node.expression.getText() === "Date" && !node.arguments?.length;
  if (ts.isCallExpression(node)) return node.expression.getText() === "Date";
  // A rule may return a promise by mistake, and telling so waits for nothing.
  const isMerelyNamed =
    (node.parent?.name === node && !ts.isImportSpecifier(node.parent)) ||
    node.parent?.operatorToken?.kind === ts.SyntaxKind.InstanceOfKeyword;
  return ts.isIdentifier(node) && IMPURE_NAMES.test(node.text) && !isMerelyNamed;
}

/** I/O, waiting, the clock, randomness, and the machine's locale or zone. */
export const impurities = (files) => [
  ...importsWhere(files, ({ outside }) => outside),
  ...files.flatMap(({ path, nodes }) =>
    nodes.filter(isImpure).map((node) => `${path} uses ${node.getText()}`),
  ),
];
