import { clip } from "@sprag/core";
import { type Document, isPair, isScalar, type Node, visit } from "yaml";

interface Misreading {
  readonly offset: number;
  readonly message: string;
}

export const MAX_ALIAS_USES = 1000;

/** Spaces other than the plain one, and characters with no width. */
const UNSEEN = /(?! )[\p{Zs}\p{Zl}\p{Zp}\p{Cf}]/u;

const FOREIGN: readonly (readonly [RegExp, string])[] = [
  [/^```/, "is a Markdown fence. Remove it"],
  [/^\s*\/[/*]/, 'is a comment in JavaScript\'s form. Start it with "#"'],
  [/:\u00a0/, "has a no-break space after its colon. Use a plain one"],
];

/** The likely cause of a syntax error, where that came in by pasting. The parser's own words do not name these. */
export function foreignSyntax(text: string): string | undefined {
  for (const [index, line] of text.split("\n").entries()) {
    const cause = FOREIGN.find(([pattern]) => pattern.test(line));
    if (cause) return `Line ${index + 1} ${cause[1]}`;
  }
  return undefined;
}

/** What YAML would take without complaint, in a sense that its author is unlikely to mean. */
export function misreadings(document: Document, text: string): Misreading[] {
  const found: Misreading[] = [];
  const anchors = new Set<string>();
  let aliases = 0;
  const add = (node: Node, message: string) => found.push({ offset: node.range?.[0] ?? 0, message });
  const note = (node: Node) => {
    if (node.anchor) anchors.add(node.anchor);
    // `when: ! params.ok` would otherwise lose its negation.
    if (node.tag) add(node, 'YAML reads a leading "!" as a tag. Put the whole value in quotes.');
  };

  visit(document, {
    Seq: (_, node) => note(node),
    Alias(_, node) {
      // The library searches the whole file for each one.
      if (++aliases === MAX_ALIAS_USES + 1) add(node, `The file has more than ${MAX_ALIAS_USES} aliases.`);
      if (!anchors.has(node.source))
        add(
          node,
          'YAML reads a leading "*" as an alias, and this one has no anchor. Put the value in quotes.',
        );
    },
    Map(_, node) {
      note(node);
      const seen = new Set<unknown>();
      for (const key of node.items.map((pair) => pair.key).filter(isScalar)) {
        if (seen.has(key.value))
          add(key, `The key "${clip(String(key.value), 100)}" is a duplicate. Keep one.`);
        if (key.value === "__proto__") add(key, 'The key "__proto__" is special to JavaScript. Rename it.');
        seen.add(key.value);
      }
    },
    Scalar(role, node, above) {
      note(node);
      const parent = above.at(-1);
      if (role === "value" && isPair(parent) && isScalar(parent.key) && parent.key.value === "message")
        return;
      const doubt = doubtAbout(node.value, text.slice(node.range?.[0], node.range?.[1]));
      if (doubt) add(node, doubt);
    },
  });
  return found;
}

function doubtAbout(value: unknown, written: string): string | undefined {
  if (typeof value === "number") {
    if (!Number.isFinite(value) || Math.abs(value) > Number.MAX_SAFE_INTEGER)
      return `${clip(written, 100)} is too large for an exact number.`;
    return /^[1-9]\d{0,2}\.000$/.test(written)
      ? `${written} could be ${value} or ${value * 1000}. Write it with no separator.`
      : undefined;
  }
  const code = UNSEEN.exec(written)?.[0].codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
  if (code) return `This has the invisible character U+${code}. Remove it, or write it as an escape.`;
  return written === written.normalize()
    ? undefined
    : "This has an accent stored apart from its letter, so it would not equal the same text as it is usually typed. Save the file in Unicode form NFC, or write the accent as an escape.";
}
