import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Problem, useAction } from "../parts/action.js";
import { post } from "../state/client.js";
import { focusOnArrival } from "../state/shortcuts.js";

interface Choice {
  readonly label: string;
  /** What follows from it. */
  readonly question: string;
  readonly body?: object;
}

/** Actions in a live list take two steps, since a row may move just before a click. */
export function Confirmed({ path, choices }: { path: string; choices: readonly Choice[] }): VNode {
  const action = useAction();
  const [chosen, choose] = useState<Choice>();
  if (!chosen) {
    return (
      <div class="row">
        {choices.map((choice) => (
          <button key={choice.label} type="button" onClick={() => choose(choice)}>
            {choice.label}…
          </button>
        ))}
      </div>
    );
  }
  return (
    <div class="notice" tabIndex={-1} ref={focusOnArrival}>
      <p>{chosen.question}</p>
      <div class="row">
        <button
          type="button"
          class="primary"
          disabled={action.busy}
          onClick={({ detail }) => detail <= 1 && action.run(() => post(path, chosen.body ?? {}))}
        >
          {chosen.label}
        </button>
        <button type="button" onClick={() => choose(undefined)}>
          Cancel
        </button>
      </div>
      <Problem text={action.problem} />
    </div>
  );
}
