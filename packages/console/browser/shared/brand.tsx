import type { VNode } from "preact";

/** A wheel, and the catch that stops it rolling back. */
export function Brand(): VNode {
  return (
    <span class="brand">
      <svg viewBox="0 0 24 24" width="24" height="24" aria-hidden="true">
        <circle cx="14.5" cy="11.5" r="7.5" fill="none" stroke="currentColor" stroke-width="2.6" />
        <path d="M1 21v-9l9 9z" fill="currentColor" />
      </svg>
      Sprag
    </span>
  );
}
