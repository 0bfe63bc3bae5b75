// The place is kept in the fragment, so that a refresh, Back and a copied link return to it, and a host needs no routes.
import { useEffect, useState } from "preact/hooks";
import { takeToken } from "./client.js";

export type Section = "inbox" | "missions" | "attention" | "runs";

/** `params` has the scope, the open item's `id`, a list's filters, and one `from` for each page that was turned. */
export function currentRoute(): { section: Section; params: URLSearchParams } {
  const [, section = "inbox", query] =
    /^#\/(inbox|missions|attention|runs)(?:\?(.*))?$/.exec(location.hash) ?? [];
  return { section: section as Section, params: new URLSearchParams(query) };
}

/** Where the owner last was in each section of each scope. */
const places = new Map<string, string>();
const keyOf = (section: Section, scope: string | null) => JSON.stringify([section, scope]);

type Changes = Readonly<Record<string, string | readonly string[] | undefined>>;

/** A section as the owner left it, with some params changed. An empty one is removed. */
export function hrefWith(section: Section, changes: Changes): string {
  const route = currentRoute();
  const scope = route.params.get("scope");
  const left = places.get(keyOf(section, scope)) ?? (scope === null ? "" : { scope });
  const params = section === route.section ? route.params : new URLSearchParams(left);
  for (const [name, values = []] of Object.entries(changes)) {
    params.delete(name);
    for (const value of [values].flat()) if (value) params.append(name, value);
  }
  return params.size > 0 ? `#/${section}?${params}` : `#/${section}`;
}

export const hrefOf = (section: Section, id?: string): string => hrefWith(section, { id });

/** Changes the filters of the present list, which then starts from its first page. */
export function setFilters(changes: Changes): void {
  location.replace(hrefWith(currentRoute().section, { ...changes, from: undefined, id: undefined }));
}

export function startAfresh(): void {
  places.clear();
  location.replace("#/inbox");
}

export function useRoute(): ReturnType<typeof currentRoute> {
  const [, setHash] = useState(takeToken as () => unknown);
  useEffect(() => {
    function follow(): void {
      takeToken();
      const { section, params } = currentRoute();
      places.set(keyOf(section, params.get("scope")), String(params));
      setHash(location.hash);
    }
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return currentRoute();
}
