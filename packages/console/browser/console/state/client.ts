/** What the console's API refused, or `unreachable` when no reply came. */
export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

const TOKEN = "sprag-token";
const TIMEOUT_MS = 15_000;

/** The page's own folder, wherever a host has mounted it. */
export const BASE = `${location.origin}${location.pathname.replace(/\/?$/, "/")}`;

/** Moves a token from the address, where it would be shown and bookmarked, to the tab's own storage. */
export function takeToken(): void {
  const [, token] = /^#token=([\w-]+)/.exec(location.hash) ?? [];
  if (!token) return;
  sessionStorage.setItem(TOKEN, token);
  history.replaceState(null, "", "#/inbox");
}

async function send(path: string, init: RequestInit): Promise<Response> {
  const token = sessionStorage.getItem(TOKEN);
  const headers = { ...init.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`${BASE}api/${path}`, { ...init, headers }).catch(() => {
    throw new ApiError("unreachable", "No reply came from the console. It is safe to try again.");
  });
  if (response.ok) return response;
  // A host's own sign-in or proxy may answer in anything.
  const said = await response.json().catch(() => undefined);
  throw new ApiError(said?.code ?? "unreachable", said?.message ?? `The server answered ${response.status}.`);
}

export async function get<Data>(path: string, signal: AbortSignal): Promise<{ data: Data; next?: string }> {
  const response = await send(path, { signal });
  const [, query] = /<\?(.*)>; rel="next"/.exec(response.headers.get("Link") ?? "") ?? [];
  return { data: await response.json(), next: new URLSearchParams(query).get("from") ?? undefined };
}

export async function post(path: string, body: object): Promise<void> {
  await send(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
}

export function deadline(): AbortController {
  const controller = new AbortController();
  setTimeout(() => controller.abort(), TIMEOUT_MS);
  return controller;
}

/** A plain link would carry no token. */
export async function download(path: string, name: string): Promise<void> {
  save(await (await send(path, {})).blob(), name);
}

export function save(content: Blob, name: string): void {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), TIMEOUT_MS);
}
