import { Document, isMap, isScalar, visit } from "yaml";
import { compileFile } from "../file/policy-file.js";
import type { FileData } from "../file/schema.js";
import { Source } from "../file/source.js";

/** Another program's policy, in Sprag's form. */
export interface Imported {
  readonly yaml: string;
  /** What could not be carried over, or now works differently. They are comments in `yaml` too. */
  readonly notes: readonly string[];
}

/** Text that no editor or terminal changes, in CEL's escapes. */
function escaped(text: string): string {
  return text.replace(/[^ -~]/gu, (character) => {
    const code = character.codePointAt(0) ?? 0;
    if (/\p{L}/u.test(character) && character === character.normalize()) return character;
    return code > 0xffff
      ? `\\U${code.toString(16).padStart(8, "0")}`
      : `\\u${code.toString(16).padStart(4, "0")}`;
  });
}

/** A CEL literal for any text. */
export function celText(text: string): string {
  return escaped(JSON.stringify(text));
}

/**
 * Writes a policy out, and loads it again, so that an importer never prints one that would not start.
 *
 * @throws Mistakes
 */
export function imported(
  from: Source,
  program: string,
  policy: FileData,
  notes: readonly string[],
): Imported {
  const document = new Document(policy, { aliasDuplicateObjects: false });
  visit(document, {
    Seq(_, list) {
      list.flow = list.items.every(isScalar);
    },
  });
  if (isMap(document.contents)) {
    for (const { key } of document.contents.items.slice(1)) if (isScalar(key)) key.spaceBefore = true;
  }
  const comments = [`Imported from ${program}.`, ...notes.map((note) => `Note: ${note}`)];
  document.commentBefore = comments.map((line) => ` ${escaped(line)}`).join("\n");
  const yaml = document.toString({ lineWidth: 0, flowCollectionPadding: false });
  compileFile([new Source(`${from.file} (as imported)`, yaml)]);
  return { yaml, notes };
}
