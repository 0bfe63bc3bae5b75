import { useEffect, useLayoutEffect, useState } from "preact/hooks";

/** Single keys, outside any field. None of them answers: each only moves the focus, or opens a form. */
export function useShortcuts(actions: Readonly<Record<string, () => void>>): void {
  useLayoutEffect(() => {
    function onKey(event: KeyboardEvent): void {
      const action = actions[event.key];
      const typing =
        event.target instanceof Element && event.target.closest("form, select, input:not([type=checkbox])");
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      if (typing && event.key !== "Escape") return;
      event.preventDefault();
      action();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
}

/** A `ref` that takes the focus when its element appears. */
export function focusOnArrival(element: HTMLElement | null): void {
  // The element is not in the document yet when its ref is set.
  if (element) queueMicrotask(() => element.focus());
}

export const isNarrow = (): boolean => matchMedia("(width < 56rem)").matches;

const SETTLE_MS = 1000;

/** On a narrow screen an answer's buttons appear where a row was tapped. They take nothing until a second tap has passed. */
export function useSettled(): boolean {
  const [settled, setSettled] = useState(!isNarrow());
  useEffect(() => {
    const timer = setTimeout(() => setSettled(true), SETTLE_MS);
    return () => clearTimeout(timer);
  }, []);
  return settled;
}
