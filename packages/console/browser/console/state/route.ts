import { useEffect, useState } from "preact/hooks";
import { takeToken } from "./client.js";

export type Section = "inbox" | "missions" | "attention" | "runs";

/** The place is kept in the fragment, so that a refresh returns to it and a host needs no routes. */
export function hrefOf(section: Section, id?: string): string {
  return id === undefined ? `#/${section}` : `#/${section}?${new URLSearchParams({ id })}`;
}

function currentRoute(): { section: Section; id?: string } {
  takeToken();
  const [, section = "inbox", query] =
    /^#\/(inbox|missions|attention|runs)(?:\?(.*))?$/.exec(location.hash) ?? [];
  return { section: section as Section, id: new URLSearchParams(query).get("id") || undefined };
}

export function useRoute(): ReturnType<typeof currentRoute> {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = () => setRoute(currentRoute());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
