import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type ApiError, SLOW_MS } from "../state/client.js";
import { type Live, readAll } from "../state/live.js";

export type Result<Reply> =
  { readonly reply: Reply; readonly error?: undefined } | { readonly error: ApiError };

export interface Action {
  readonly busy: boolean;
  readonly slow: boolean;
  /** It does nothing, and gives nothing, while another is under way. */
  run<Reply>(work: () => Promise<Reply>): Promise<Result<Reply> | undefined>;
}

/** Stays busy until the page has read the ledger again, so that what follows an action is never a guess. */
export function useAction(): Action {
  const [busy, setBusy] = useState(false);
  const [slow, setSlow] = useState(false);
  // State changes only at the next render, and a second click may come before that.
  const underWay = useRef(false);
  useEffect(() => {
    setSlow(false);
    const timer = setTimeout(() => setSlow(busy), SLOW_MS);
    return () => clearTimeout(timer);
  }, [busy]);
  return {
    busy,
    slow: busy && slow,
    async run(work) {
      if (underWay.current) return undefined;
      underWay.current = true;
      setBusy(true);
      const result = await work().then(
        (reply) => ({ reply, error: undefined }),
        (error: ApiError) => ({ error }),
      );
      const reading = readAll();
      // A console that gave no reply is not waited for twice.
      if (result.error?.code !== "unreachable") await reading;
      underWay.current = false;
      setBusy(false);
      return result as Result<Awaited<ReturnType<typeof work>>>;
    },
  };
}

export function Progress({ action }: { action: Action }): VNode | null {
  if (!action.busy) return null;
  return <p class="soft">{action.slow ? "No reply yet. This may not have been recorded." : "Sending…"}</p>;
}

export const failureText = ({ code, message }: ApiError): string =>
  code === "unauthenticated"
    ? "Nothing was recorded, because you are signed out. What you typed is kept."
    : message;

/** It opens another tab, so that this one keeps what was typed. */
export function SignIn({
  error,
  label = "Sign in again",
}: {
  error: ApiError | undefined;
  label?: string;
}): VNode | null {
  return error?.signInUrl ? (
    <a href={error.signInUrl} target="_blank" rel="noopener">
      {label}
    </a>
  ) : null;
}

export function Problem({ text, error }: { text: string | undefined; error?: ApiError }): VNode | null {
  return text ? (
    <div class="notice bad" role="alert">
      <p>
        {text} <SignIn error={error} />
      </p>
    </div>
  ) : null;
}

/** Stands in for what has not been read yet. */
export function Unread({
  live,
  waiting = "Still loading…",
}: {
  live: Live<unknown>;
  waiting?: string;
}): VNode | null {
  if (live.error) return <Problem text={live.error.message} />;
  return live.slow ? (
    <p class="soft" role="status">
      {waiting}
    </p>
  ) : null;
}
