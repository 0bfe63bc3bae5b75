import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { type Live, useLive } from "../state/live.js";
import { currentRoute, hrefWith } from "../state/route.js";
import { Unread } from "./action.js";

export interface Pages<Item> extends Live<readonly Item[]> {
  readonly number: number;
  readonly forward?: () => void;
  readonly back?: () => void;
}

type Query = Readonly<Record<string, string>>;

/** `cursors` has one entry for each page that was turned. */
function usePagesAt<Item>(
  list: string,
  query: Query,
  cursors: readonly string[],
  turnTo: (cursors: string[]) => void,
  once?: "once",
): Pages<Item> {
  const from = cursors.at(-1);
  const live = useLive<Item[]>(
    `${list}?${new URLSearchParams(from === undefined ? query : { ...query, from })}`,
    once,
  );
  const { next } = live;
  return {
    ...live,
    number: cursors.length + 1,
    forward: next === undefined ? undefined : () => turnTo([...cursors, next]),
    back: from === undefined ? undefined : () => turnTo(cursors.slice(0, -1)),
  };
}

/** One page of a list at a time, kept up to date. */
export function usePages<Item>(list: string, query: Query = {}, once?: "once"): Pages<Item> {
  const [cursors, setCursors] = useState<string[]>([]);
  return usePagesAt(list, query, cursors, setCursors, once);
}

/** The same for a section's own list, whose page is in the address. */
export function useSectionPages<Item>(list: string, query: Query = {}): Pages<Item> {
  const { section, params } = currentRoute();
  return usePagesAt(list, query, params.getAll("from"), (from) => {
    location.assign(hrefWith(section, { from, id: undefined }));
    scrollTo(0, 0);
  });
}

interface ListProps<Item> {
  readonly pages: Pages<Item>;
  readonly label: string;
  readonly none: ComponentChildren;
  readonly waiting?: string;
  readonly kind?: string;
  /** Gives an `li` with a key. */
  readonly children: (item: Item) => VNode;
}

export function PagedList<Item>({
  pages,
  label,
  none,
  waiting,
  kind = "rows",
  children,
}: ListProps<Item>): VNode {
  const { data, number, forward, back } = pages;
  const paged = forward || back;
  return (
    <>
      {!data && <Unread live={pages} waiting={waiting} />}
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
