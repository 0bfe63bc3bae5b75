import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { post } from "../state/client.js";
import { useStanding } from "../state/live.js";
import { announce } from "../state/news.js";
import { focusOnArrival } from "../state/shortcuts.js";
import { type Action, failureText, Progress, useAction } from "./action.js";

interface RowAction extends Action {
  /** It says whether the console took it. `done` words what the ledger now has. */
  send(path: string, body: object, done: (reply: { resolvedBy?: string }) => string): Promise<boolean>;
}

/**
 * An action on a row of a live list. Its end is announced outside the row, which may be gone by then. So is `unsent`,
 * if another owner takes the row away while this one is still at it.
 */
export function useRowAction(subject: string, unsent: string | undefined): RowAction {
  const action = useAction();
  const farewell = useRef<{ text: string; hash: string }>(undefined);
  farewell.current =
    unsent && !action.busy
      ? { text: `“${subject}” has left the list. ${unsent}`, hash: location.hash }
      : undefined;
  useEffect(
    () => () => {
      if (farewell.current?.hash === location.hash) announce({ tone: "doubt", text: farewell.current.text });
    },
    [],
  );
  return {
    ...action,
    async send(path, body, done) {
      announce();
      const result = await action.run(() => post<{ resolvedBy?: string }>(path, body));
      if (!result) return false;
      const text = result.error ? failureText(result.error) : done(result.reply);
      announce({
        tone: result.error ? "bad" : "plain",
        text: `${subject}: ${text}`,
        isOfSignIn: result.error?.code === "unauthenticated",
      });
      return !result.error;
    },
  };
}

export interface Choice {
  readonly label: string;
  /** What follows from it. */
  readonly question: string;
  /** What the ledger has afterwards. */
  readonly done: string;
  readonly body?: object;
}

interface ConfirmedProps {
  readonly subject: string;
  readonly path: string;
  readonly choices: readonly Choice[];
}

/** Actions in a live list take two steps, since a row may move just before a click. */
export function Confirmed({ subject, path, choices }: ConfirmedProps): VNode {
  const { owner } = useStanding();
  const [chosen, choose] = useState<Choice>();
  const action = useRowAction(subject, chosen && "Nothing was recorded in your name.");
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
  const confirm = () =>
    action.send(path, chosen.body ?? {}, ({ resolvedBy = owner }) =>
      resolvedBy === owner
        ? chosen.done
        : `${resolvedBy} had already said the same, so it is recorded on their word.`,
    );
  return (
    <div class="notice" tabIndex={-1} ref={focusOnArrival}>
      <p>{chosen.question}</p>
      <div class="row">
        <button
          type="button"
          class="primary"
          disabled={action.busy}
          onClick={({ detail }) => detail <= 1 && confirm()}
        >
          {chosen.label}
        </button>
        <button type="button" onClick={() => choose(undefined)}>
          Cancel
        </button>
      </div>
      <Progress action={action} />
    </div>
  );
}

export function Revoke({ id }: { id: string }): VNode {
  const choice = { label: "Revoke", question: "An owner will be asked again.", done: "It no longer stands." };
  return (
    <Confirmed subject="The grant" path={`grants/${encodeURIComponent(id)}/revoke`} choices={[choice]} />
  );
}
