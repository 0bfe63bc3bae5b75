import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { readAll } from "../state/live.js";

export interface Action {
  readonly busy: boolean;
  readonly problem?: string;
  /** Does nothing while another is under way. It says whether the work went through. */
  run(work: () => Promise<void>): Promise<boolean>;
}

/** Stays busy until the page has read the ledger again, so that what follows an action is never a guess. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ busy: false });
  // State changes only at the next render, and a second click may come before that.
  const underWay = useRef(false);
  return {
    ...state,
    async run(work) {
      if (underWay.current) return false;
      underWay.current = true;
      setState({ busy: true });
      const problem = await work().then(
        () => undefined,
        (error: Error) => error.message,
      );
      await readAll();
      underWay.current = false;
      setState({ busy: false, problem });
      return problem === undefined;
    },
  };
}

export function Problem({ text }: { text: string | undefined }): VNode | null {
  return text ? (
    <p class="notice bad" role="alert">
      {text}
    </p>
  ) : null;
}
