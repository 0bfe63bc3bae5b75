import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { currentRoute, setFilters } from "../state/route.js";
import { useShortcuts } from "../state/shortcuts.js";

const PAUSE_MS = 200;

export const queryOf = (): string => currentRoute().params.get("q") ?? "";

/** Keeps `q` in the address, once the typing has paused. */
export function SearchBox({ label }: { label: string }): VNode {
  const query = queryOf();
  const [typed, setTyped] = useState<string>();
  const input = useRef<HTMLInputElement>(null);
  useShortcuts({ "/": () => input.current?.focus() });
  useEffect(() => {
    if (typed === undefined) return;
    if (typed === query) return setTyped(undefined);
    const timer = setTimeout(() => setFilters({ q: typed }), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed, query]);
  return (
    <input
      type="search"
      ref={input}
      aria-label={label}
      placeholder="Order, value or mission"
      maxLength={500}
      value={typed ?? query}
      onInput={({ currentTarget }) => setTyped(currentTarget.value)}
    />
  );
}
