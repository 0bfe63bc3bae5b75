import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { type Live, useLive } from "../state/live.js";
import { Problem } from "./action.js";

export interface Pages<Item> extends Live<readonly Item[]> {
  readonly number: number;
  readonly forward?: () => void;
  readonly back?: () => void;
}

/** One page of a list at a time, kept up to date. */
export function usePages<Item>(
  list: string,
  query: Readonly<Record<string, string>> = {},
  once?: "once",
): Pages<Item> {
  const first = `${list}?${new URLSearchParams(query)}`;
  const [trail, setTrail] = useState({ first, cursors: [] as string[] });
  const cursors = trail.first === first ? trail.cursors : [];
  const from = cursors.at(-1);
  const live = useLive<Item[]>(
    from === undefined ? first : `${list}?${new URLSearchParams({ ...query, from })}`,
    once,
  );
  const { next } = live;
  return {
    ...live,
    number: cursors.length + 1,
    forward: next === undefined ? undefined : () => setTrail({ first, cursors: [...cursors, next] }),
    back: from === undefined ? undefined : () => setTrail({ first, cursors: cursors.slice(0, -1) }),
  };
}

interface ListProps<Item> {
  readonly pages: Pages<Item>;
  readonly label: string;
  readonly none: ComponentChildren;
  readonly kind?: string;
  /** Gives an `li` with a key. */
  readonly children: (item: Item) => VNode;
}

export function PagedList<Item>({ pages, label, none, kind = "rows", children }: ListProps<Item>): VNode {
  const { data, error, number, forward, back } = pages;
  const paged = forward || back;
  return (
    <>
      {!data && <Problem text={error?.message} />}
      {data?.length === 0 && <p class="none soft">{paged ? "Nothing is left on this page." : none}</p>}
      {data && data.length > 0 && (
        <ul class={kind} aria-label={label}>
          {data.map(children)}
        </ul>
      )}
      {paged && (
        <nav class="pager" aria-label={`Pages of ${label.toLowerCase()}`}>
          <button type="button" disabled={!back} onClick={back}>
            Previous
          </button>
          <span class="soft">Page {number}</span>
          <button type="button" disabled={!forward} onClick={forward}>
            Next
          </button>
        </nav>
      )}
    </>
  );
}
