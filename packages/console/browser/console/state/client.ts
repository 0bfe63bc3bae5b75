/** What the console's API refused, or `unreachable` when no reply came from it. */
export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
    /** With `unauthenticated`: where to sign in. */
    readonly signInUrl?: string,
  ) {
    super(message);
  }

  /** Whether it says nothing about the ledger, so that what the page last read is still worth showing. */
  get isPassing(): boolean {
    return ["unreachable", "unauthenticated", "internal", "store_unavailable"].includes(this.code);
  }
}

/** The page's own folder, wherever a host has mounted it. */
export const BASE = `${location.origin}${location.pathname.replace(/\/?$/, "/")}`;

const TOKEN = `sprag-token ${BASE}`;
const TIMEOUT_MS = 10_000;
/** After this long without a reply, the page says that it is waiting. */
export const SLOW_MS = 2500;

/** Moves a token from the address, where it would be shown and bookmarked, to where the console's other tabs find it. */
export function takeToken(): void {
  const [, token] = /^#token=([\w-]+)/.exec(location.hash) ?? [];
  if (!token) return;
  localStorage.setItem(TOKEN, token);
  history.replaceState(null, "", "#/inbox");
}

export const SUMMARY = "summary";

let shown: { owner: string; scope: string } | undefined;

/** Every later call is for this owner and scope, and is refused if the sign-in has become somebody else's. */
export function actAs(session: typeof shown): void {
  shown = session;
}

function urlOf(path: string): URL {
  const url = new URL(`${BASE}api/${path}`);
  if (shown && !path.startsWith(SUMMARY)) {
    url.searchParams.set("scope", shown.scope);
    url.searchParams.set("as", shown.owner);
  }
  return url;
}

function noReply(): never {
  throw new ApiError("unreachable", "No reply came from the console. It is safe to try again.");
}

/** A host's sign-in or proxy may answer in the console's place, even with 200. Only the console's own reply counts. */
async function send(path: string, init: RequestInit): Promise<Response> {
  const token = localStorage.getItem(TOKEN);
  const headers = { ...init.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(urlOf(path), { ...init, headers, redirect: "manual" }).catch(noReply);
  if (!response.headers.has("Sprag-Console")) {
    // A redirect has the status 0.
    if (response.status < 400 || response.status === 401 || response.status === 403)
      throw new ApiError("unauthenticated", "You are signed out.", `${BASE}api/enter`);
    throw new ApiError("unreachable", `The server answered ${response.status}. It is safe to try again.`);
  }
  if (response.ok) return response;
  const {
    code,
    message,
    signInUrl = token ? undefined : location.href,
  } = await response.json().catch(noReply);
  throw new ApiError(code, message, signInUrl);
}

export async function get<Data>(path: string, signal: AbortSignal): Promise<{ data: Data; next?: string }> {
  const response = await send(path, { signal });
  const [, query] = /<\?(.*)>; rel="next"/.exec(response.headers.get("Link") ?? "") ?? [];
  return {
    data: await response.json().catch(noReply),
    next: new URLSearchParams(query).get("from") ?? undefined,
  };
}

export async function post<Reply>(path: string, body: object): Promise<Reply> {
  const response = await send(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  return response.json().catch(noReply);
}

export function deadline(): AbortController {
  const controller = new AbortController();
  setTimeout(() => controller.abort(), TIMEOUT_MS);
  return controller;
}

/** A plain link would carry no token. */
export async function download(path: string, name: string): Promise<void> {
  const href = URL.createObjectURL(await (await send(path, {})).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), TIMEOUT_MS);
}
