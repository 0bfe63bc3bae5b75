import { errorText, SpragError } from "@sprag/core";

/** How an endpoint answered one post. */
export interface Answer {
  /** Absent when there was no reply. */
  readonly status?: number;
  /** Why it counts as a failure. Absent for a 2xx. */
  readonly problem?: string;
  readonly retryAfterMs?: number;
}

const MAX_RETRY_AFTER_MS = 3_600_000;

/** A message never quotes the URL, whose path may be a secret. */
export function endpointOf(url: string | URL): URL {
  const parsed = URL.canParse(String(url)) ? new URL(url) : undefined;
  if (parsed?.protocol !== "https:" && parsed?.protocol !== "http:") {
    throw new SpragError("invalid_argument", "A webhook's url must start with https:// or http://.");
  }
  if (parsed.username || parsed.password) {
    throw new SpragError(
      "invalid_argument",
      "A webhook's url may hold no user name or password. Have the endpoint check the signature instead.",
    );
  }
  return parsed;
}

/** Posts once. It follows no redirect, which would hand a signed request to another address, and reads no body. */
export async function post(
  url: URL,
  headers: Readonly<Record<string, string>>,
  body: string,
  timeoutMs: number,
): Promise<Answer> {
  let response: Response;
  try {
    response = await fetch(url, {
      method: "POST",
      headers: { ...headers, "content-type": "application/json" },
      body,
      redirect: "manual",
      signal: AbortSignal.timeout(timeoutMs),
    });
  } catch (error) {
    const { name, cause = error } = Object(error);
    if (name === "TimeoutError") return { problem: `The endpoint did not answer within ${timeoutMs} ms.` };
    return { problem: `The endpoint could not be reached: ${Object(cause).code ?? errorText(cause)}.` };
  }
  // The status is the whole answer, so a body that breaks off changes nothing.
  await response.body?.cancel().catch(() => {});
  const { status, ok } = response;
  if (ok) return { status };
  const advice = status >= 300 && status < 400 ? " Redirects are not followed: give the final URL." : "";
  return {
    status,
    problem: `The endpoint answered ${status}.${advice}`,
    retryAfterMs: retryAfterMs(response.headers.get("retry-after") ?? ""),
  };
}

/** The header is a number of seconds, or a date. */
function retryAfterMs(header: string): number | undefined {
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms > 0 ? Math.min(ms, MAX_RETRY_AFTER_MS) : undefined;
}
