import { useState } from "preact/hooks";
import { useStanding } from "./live.js";

const PREFIX = "sprag-draft ";

/** A text that is being typed. It outlives a reload and a trip to the sign-in page, for its own owner and scope only. */
export function useDraft(subject: string): [text: string, setText: (text: string) => void] {
  const { owner, scope } = useStanding();
  const key = PREFIX + JSON.stringify([owner, scope, subject]);
  const [text, setText] = useState(() => sessionStorage.getItem(key) ?? "");
  return [
    text,
    (typed) => {
      if (typed) sessionStorage.setItem(key, typed);
      else sessionStorage.removeItem(key);
      setText(typed);
    },
  ];
}

export function forgetDrafts(): void {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(PREFIX)) sessionStorage.removeItem(key);
}
