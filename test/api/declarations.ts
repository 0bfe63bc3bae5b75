// Reports what each entry point declares. The text depends on no path, comment or order in the source.
import { posix } from "node:path";
import ts from "typescript";

const printer = ts.createPrinter({ removeComments: true, newLine: ts.NewLineKind.LineFeed });
const byText = (a, b) => Number(a > b) - Number(a < b);
const isOurs = (node) => !node.getSourceFile().fileName.includes("/node_modules/");
const declarationPath = (path) => path.replace(/\.tsx?$/, ".d.ts");

/** A program of the declarations that users get, in which inferred types are written out. */
function declarationsOf(entries, given) {
  const options = {
    ...given,
    noEmit: false,
    noCheck: true,
    declaration: true,
    emitDeclarationOnly: true,
    stableTypeOrdering: true,
  };
  const host = ts.createCompilerHost(options);
  const [parsed, emitted] = [new Map(), new Map()];
  const getSourceFile = (name, version) => {
    if (!parsed.has(name)) {
      parsed.set(
        name,
        emitted.has(name)
          ? ts.createSourceFile(name, emitted.get(name), version)
          : host.getSourceFile(name, version),
      );
    }
    return parsed.get(name);
  };
  const { diagnostics } = ts
    .createProgram(entries, options, { ...host, getSourceFile })
    .emit(undefined, (name, text) => emitted.set(name, text));
  if (diagnostics.length > 0) throw new Error(ts.formatDiagnostics(diagnostics, host));

  // Each source is hidden, so that its import resolves to its declarations.
  const fileExists = (name) =>
    emitted.has(name) || (!emitted.has(declarationPath(name)) && host.fileExists(name));
  const paths = Object.fromEntries(
    Object.entries(options.paths ?? {}).map(([name, to]) => [name, to.map(declarationPath)]),
  );
  return ts.createProgram(
    entries.map(declarationPath),
    { ...options, paths },
    { ...host, getSourceFile, fileExists },
  );
}

const isPrivate = (member) =>
  !ts.isConstructorDeclaration(member) &&
  (ts.getCombinedModifierFlags(member) & ts.ModifierFlags.Private ||
    (member.name && ts.isPrivateIdentifier(member.name)));

function print(declaration) {
  const shown = ts.isClassDeclaration(declaration)
    ? ts.factory.updateClassDeclaration(
        declaration,
        declaration.modifiers,
        declaration.name,
        declaration.typeParameters,
        declaration.heritageClauses,
        declaration.members.filter((member) => !isPrivate(member)),
      )
    : declaration;
  const text = printer
    .printNode(ts.EmitHint.Unspecified, shown, declaration.getSourceFile())
    .replace(/^(?:export )?(?:declare )?/, "")
    .replace(/import\("(?:\.|@sprag\/)[^"]*"\)\./g, "");
  return ts.isVariableDeclaration(declaration) ? `const ${text};` : text;
}

/**
 * Takes entry files by their public names. It gives each one's report, and that of the types which they reach but do
 * not export. A declaration is written out once, under the first entry that exports it.
 */
export function reportDeclarations(entries, options) {
  const program = declarationsOf(Object.values(entries), options);
  const checker = program.getTypeChecker();
  const resolved = (symbol) =>
    symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  const exportsOf = (module) => checker.getExportsOfModule(module).toSorted((a, b) => byText(a.name, b.name));
  const homes = new Map();
  const reached = new Set();
  const borrowed = new Set();

  function follow(node) {
    const name =
      node.typeName ??
      node.exprName ??
      node.qualifier ??
      (ts.isExpressionWithTypeArguments(node) || ts.isComputedPropertyName(node)
        ? node.expression
        : undefined);
    if (name) {
      const symbol = resolved(checker.getSymbolAtLocation(name));
      const [first] = symbol.declarations ?? [];
      if (!first)
        throw new Error(`${node.getSourceFile().fileName} names ${name.getText()}, which cannot be found.`);
      const isTopLevel =
        ts.isSourceFile(first) || ts.isVariableDeclaration(first) || ts.isSourceFile(first.parent);
      if (isOurs(first) && isTopLevel) reached.add(symbol);
      const from = /.*\/node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(first.getSourceFile().fileName)?.[1];
      if (from && from !== "typescript" && from !== "@types/node")
        borrowed.add(`// ${name.getText()} is from ${from}.`);
    }
    node.forEachChild(follow);
  }

  function textOf(symbol, name = symbol.name) {
    if (!symbol.declarations) throw new Error(`The export ${name} cannot be found.`);
    if (symbol.declarations.some(ts.isSourceFile)) {
      const members = exportsOf(symbol).map((member) => textOf(resolved(member), member.name));
      return `namespace ${name} {\n${members.join("\n").replace(/^/gm, "    ")}\n}`;
    }
    symbol.declarations.forEach(follow);
    return symbol.declarations.map(print).join("\n");
  }

  const reports = Object.entries(entries).map(([entry, path]) => {
    const module = checker.getSymbolAtLocation(program.getSourceFile(declarationPath(path)));
    const values = new Set(
      checker.getPropertiesOfType(checker.getTypeOfSymbol(module)).map(({ name }) => name),
    );
    const items = exportsOf(module).map((exported) => {
      const symbol = resolved(exported);
      const heading = `// ${values.has(exported.name) ? "export" : "export type"} ${exported.name}`;
      if (homes.has(symbol)) return `${heading}: see ${homes.get(symbol)}`;
      homes.set(symbol, entry);
      return `${heading}\n${textOf(symbol, exported.name)}`;
    });
    return [entry, `${items.join("\n\n")}\n`];
  });

  // Writing one out may add more to the set, and the loop takes those too.
  const hidden = [];
  for (const symbol of reached) {
    if (homes.has(symbol)) continue;
    const name = symbol.declarations.some(ts.isSourceFile)
      ? posix.parse(symbol.declarations[0].fileName).name
      : symbol.name;
    hidden.push(`// ${name}\n${textOf(symbol, name)}`);
  }
  return {
    entries: Object.fromEntries(reports),
    reached: `${[...hidden.sort(byText), [...borrowed].sort(byText).join("\n")].join("\n\n")}\n`,
  };
}
