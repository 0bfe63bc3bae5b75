import type { VNode } from "preact";
import type { AttemptView } from "../../../src/queries/attempt.js";
import { timeText } from "../../shared/format.js";
import { StatusPill } from "../../shared/status.js";
import { Problem, useAction } from "../parts/action.js";
import { Findings, groundsText } from "../parts/attempt.js";
import { EffectLine } from "../parts/effect-line.js";
import { Facts, Outlook, Value } from "../parts/values.js";
import { post } from "../state/client.js";
import { hrefOf } from "../state/route.js";
import { Confirmed } from "./confirmed.js";

function Evidence({ attempt: { status, claim, settlement } }: { attempt: AttemptView }): VNode {
  const { effect, mission, tool, at, before, expected, args } = claim;
  return (
    <>
      <EffectLine effect={effect}>
        <StatusPill status={status} />
      </EffectLine>
      <Facts
        facts={{
          Mission: <a href={hrefOf("missions", mission)}>{mission}</a>,
          Tool: tool,
          Started: timeText(at),
        }}
      />
      <p>{groundsText(status, settlement)}</p>
      {!settlement?.differences?.length && expected !== undefined && (
        <Outlook before={before} expected={expected} head="Before" />
      )}
      {settlement && <Findings settlement={settlement} />}
      <details>
        <summary>Exact arguments</summary>
        <div class="inset">
          <Value value={args} />
        </div>
      </details>
    </>
  );
}

const RESOLUTIONS = [
  {
    label: "It happened",
    question: "You have seen it in the target system. It is recorded on your word, and not as verified.",
    body: { applied: true },
  },
  {
    label: "It did not happen",
    question: "You are sure that it has not happened and cannot still land. The agent may then do it again.",
    body: { applied: false },
  },
];

export function Unresolved({ attempt }: { attempt: AttemptView }): VNode {
  return (
    <li class="tight">
      <Evidence attempt={attempt} />
      <Confirmed path={`attempts/${attempt.id}/resolve`} choices={RESOLUTIONS} />
    </li>
  );
}

export function Mismatch({ attempt }: { attempt: AttemptView }): VNode {
  const action = useAction();
  return (
    <li class="tight">
      <Evidence attempt={attempt} />
      <form
        class="finder"
        onSubmit={(event) => {
          event.preventDefault();
          const note = new FormData(event.currentTarget).get("note");
          void action.run(() => post(`attempts/${attempt.id}/review`, { note }));
        }}
      >
        <input
          name="note"
          aria-label="What you did about it"
          placeholder="What you did about it"
          required
          pattern=".*\S.*"
          maxLength={2000}
          autocomplete="off"
        />
        <button type="submit" disabled={action.busy}>
          Mark as reviewed
        </button>
      </form>
      <Problem text={action.problem} />
    </li>
  );
}
