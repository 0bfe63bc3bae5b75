import type { ComponentChildren, VNode } from "preact";
import { type Described, gistOf, titleOf } from "./words.js";

/** A call in two lines, with room for a pill beside the first. */
export function EffectLine({ call, children }: { call: Described; children?: ComponentChildren }): VNode {
  const gist = gistOf(call);
  return (
    <div class="effect">
      <div class="line">
        <strong>{titleOf(call)}</strong>
        {children}
      </div>
      {gist && <p class="soft">{gist}</p>}
    </div>
  );
}
