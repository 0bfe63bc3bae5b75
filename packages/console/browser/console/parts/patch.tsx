import type { VNode } from "preact";
import { useFold } from "./values.js";

const MAX_CHARACTERS = 10_000;
const KIND_OF_LINE: Readonly<Record<string, string>> = { "+": "accent", "-": "bad" };

/** The lines of a unified diff. */
export function Patch({ patch }: { patch: string }): VNode {
  const [shown, more] = useFold(patch.length, MAX_CHARACTERS, "character");
  return (
    <>
      <div class="patch">
        {patch
          .slice(0, shown)
          .split("\n")
          .map((line, index) => (
            <code key={index} class={KIND_OF_LINE[line.charAt(0)]}>
              {line}
            </code>
          ))}
      </div>
      {more}
    </>
  );
}
