import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import { hrefOf, type Section } from "../state/route.js";
import { useShortcuts } from "../state/shortcuts.js";

interface SplitProps {
  readonly section: Section;
  readonly title: string;
  /** The ids in the list, and the one that is open. */
  readonly ids: readonly string[];
  readonly id: string | undefined;
  readonly list: ComponentChildren;
  readonly children: ComponentChildren;
}

/** A list beside the item that is open. A narrow screen shows one or the other. */
export function Split({ section, title, ids, id, list, children }: SplitProps): VNode {
  const [first] = ids;
  // Once open, an item stays open until the owner leaves it, so that nothing slides in under a click.
  useEffect(() => {
    if (id === undefined && first !== undefined && matchMedia("(min-width: 56rem)").matches)
      location.replace(hrefOf(section, first));
  }, [section, id, first]);

  const step = (by: number) => () => {
    const at = ids.indexOf(id ?? "");
    const to = ids[at < 0 ? 0 : at + by];
    if (to !== undefined) location.assign(hrefOf(section, to));
  };
  useShortcuts({ j: step(1), k: step(-1) });
  useEffect(() => {
    document.querySelector('.side [aria-current="true"]')?.scrollIntoView({ block: "nearest" });
    scrollTo(0, 0);
  }, [id]);

  return (
    <div class={id === undefined ? "split" : "split opened"}>
      <section class="side">
        <h1>{title}</h1>
        {list}
      </section>
      <div class="detail">
        <a class="back" href={hrefOf(section)}>
          ← {title}
        </a>
        {children}
      </div>
    </div>
  );
}

interface EntryProps {
  readonly href: string;
  readonly open: boolean;
  readonly children: ComponentChildren;
}

export function Entry({ href, open, children }: EntryProps): VNode {
  return (
    <li>
      <a href={href} aria-current={open}>
        {children}
      </a>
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
