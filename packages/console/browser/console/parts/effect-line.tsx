import type { Effect } from "@sprag/core";
import type { ComponentChildren, VNode } from "preact";
import { gistOf, titleOf } from "./words.js";

/** An effect in two lines, with room for a pill beside the first. */
export function EffectLine({ effect, children }: { effect: Effect; children?: ComponentChildren }): VNode {
  const gist = gistOf(effect);
  return (
    <div class="effect">
      <div class="line">
        <strong>{titleOf(effect)}</strong>
        {children}
      </div>
      {gist && <p class="soft">{gist}</p>}
    </div>
  );
}
