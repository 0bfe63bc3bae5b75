import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { hrefOf, type Section } from "../state/route.js";
import { isNarrow, useShortcuts } from "../state/shortcuts.js";

interface SplitProps {
  readonly section: Section;
  readonly title: string;
  /** The ids in the list, and the one that is open. */
  readonly ids: readonly string[];
  readonly id: string | undefined;
  /** The neighbours of the open item, in a list that it may have left. */
  readonly around?: { readonly next?: string; readonly previous?: string };
  /** Something other than an item is open, and this closes it. */
  readonly covered?: () => void;
  readonly list: ComponentChildren;
  readonly children: ComponentChildren;
}

/** A list beside the item that is open. A narrow screen shows one or the other. */
export function Split({ section, title, ids, id, around, covered, list, children }: SplitProps): VNode {
  const [first] = ids;
  // Once open, an item stays open until the owner leaves it, so that nothing slides in under a click.
  useEffect(() => {
    if (id === undefined && first !== undefined && !isNarrow()) location.replace(hrefOf(section, first));
  }, [section, id, first]);

  const at = ids.indexOf(id ?? "");
  const { next, previous } = around ?? { next: ids[at + 1], previous: ids[at - 1] };
  const step = (to: string | undefined) => () => to !== undefined && location.assign(hrefOf(section, to));
  useShortcuts({ j: step(next), k: step(previous) });

  const last = useRef(id);
  useLayoutEffect(() => {
    const rowOf = (wanted?: string) =>
      wanted === undefined
        ? null
        : document.querySelector(`.entries [href="${CSS.escape(hrefOf(section, wanted))}"]`);
    // Back on a narrow screen's list, the row that was open is shown, or the one that has taken its place.
    if (id === undefined) rowOf(last.current)?.scrollIntoView({ block: "center" });
    else {
      rowOf(id)?.scrollIntoView({ block: "nearest" });
      scrollTo(0, 0);
    }
  }, [id, ids.length === 0]);
  if (id !== undefined) last.current = at < 0 ? (next ?? previous) : id;

  return (
    <div class={id === undefined && !covered ? "split" : "split opened"}>
      <section class="side">
        <h1>{title}</h1>
        {list}
      </section>
      <div class="detail">
        <h1 class="back">
          <a href={hrefOf(section)} onClick={covered}>
            ← {title}
          </a>
        </h1>
        {children}
      </div>
    </div>
  );
}

interface EntryProps {
  readonly href: string;
  readonly open: boolean;
  readonly aside?: ComponentChildren;
  onOpen?(): void;
  readonly children: ComponentChildren;
}

export function Entry({ href, open, aside, onOpen, children }: EntryProps): VNode {
  return (
    <li>
      <a href={href} aria-current={open} onClick={onOpen}>
        {children}
      </a>
      {aside}
    </li>
  );
}

export function Blank({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <div class="blank tight">
      <h2>{title}</h2>
      <p class="soft">{children}</p>
    </div>
  );
}
