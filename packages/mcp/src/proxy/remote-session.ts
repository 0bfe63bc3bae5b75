import { errorText, NotApplied } from "@sprag/core";
import { type Fields, INITIALIZED, type Message, ownId, packetOf } from "./message.js";
import { type Address, type Headers, listen, open, post } from "./remote-post.js";
import { messageIn, receiveText, type UpstreamEvents } from "./upstream.js";

const GOODBYE_MS = 1000;
const RENEWAL_MS = 30_000;

/**
 * The session that a handshake began with a remote server. When the server forgets it, the next request begins
 * another with the client's own `initialize`, since a client on stdio has no way to learn that it should.
 */
export class RemoteSession {
  /** A new object for each session. */
  #headers: Record<string, string>;
  #hello: Fields | undefined;
  /** The requests that set up what the client still expects of the session, by what they set. */
  readonly #settings = new Map<string, Message>();
  #listening = new AbortController();
  #isLost = false;
  #renewal: Promise<void> | undefined;

  constructor(
    private readonly url: URL,
    private readonly credentials: Headers,
    private readonly events: UpstreamEvents,
    private readonly closed: AbortSignal,
  ) {
    this.#headers = { ...credentials };
    closed.addEventListener("abort", () => this.#listening.abort());
  }

  get isLost(): boolean {
    return this.#isLost;
  }

  /** @throws NotApplied if the session is lost, and no other can be begun now. */
  async address(signal: AbortSignal): Promise<Address> {
    if (this.#isLost) {
      this.#renewal ??= this.#renew().finally(() => (this.#renewal = undefined));
      await this.#renewal.catch((error) => {
        throw new NotApplied(`The server had ended its session, and began no other. ${errorText(error)}`);
      });
    }
    return { url: this.url, headers: this.#headers, signal };
  }

  begin(id: string): void {
    this.#headers["mcp-session-id"] = id;
  }

  /** Notes a request of the client's that has succeeded. */
  note(request: Message, result: Fields): void {
    const { method, params } = request;
    if (method === "logging/setLevel") this.#settings.set(method, request);
    if (method === "resources/subscribe") this.#settings.set(JSON.stringify([params?.uri]), request);
    if (method === "resources/unsubscribe") this.#settings.delete(JSON.stringify([params?.uri]));
    if (method !== "initialize" || typeof result.protocolVersion !== "string") return;
    this.#headers["mcp-protocol-version"] = result.protocolVersion;
    this.#hello = { ...params, protocolVersion: result.protocolVersion };
  }

  /** The server does not know the session of this address. Another may have been begun since. */
  lose({ headers }: Address): void {
    if (headers !== this.#headers || this.#isLost) return;
    this.#isLost = true;
    this.#listening.abort();
    this.events.log("The server has ended the session. The next request begins another.");
  }

  listen(): void {
    if (this.closed.aborted) return;
    this.#listening.abort();
    this.#listening = new AbortController();
    const to = { url: this.url, headers: this.#headers, signal: this.#listening.signal };
    void listen(to, (text) => receiveText(this.events, text), this.events.log);
  }

  async end(): Promise<void> {
    if (this.#isLost || !this.#headers["mcp-session-id"]) return;
    const to = { url: this.url, headers: this.#headers, signal: AbortSignal.timeout(GOODBYE_MS) };
    (await open(to, "DELETE", {})).resume();
  }

  async #renew(): Promise<void> {
    const headers = { ...this.credentials };
    const signal = AbortSignal.any([this.closed, AbortSignal.timeout(RENEWAL_MS)]);
    const to = { url: this.url, headers, signal };
    const ask = (message: Message) =>
      new Promise<Message>((resolve, reject) => {
        const id = ownId();
        post(
          to,
          packetOf({ ...message, id }),
          {},
          {
            session: (session) => (headers["mcp-session-id"] = session),
            receive: (text) => {
              const response = messageIn(text);
              if (response?.id === id) resolve(response);
              else receiveText(this.events, text);
              return response?.id === id;
            },
          },
        ).then(() => reject(new Error(`It did not answer ${message.method}.`)), reject);
      });

    const { result } = await ask({ jsonrpc: "2.0", method: "initialize", params: this.#hello });
    const version = this.#hello?.protocolVersion;
    if (typeof version !== "string" || result?.protocolVersion !== version)
      throw new Error("It no longer accepts the same handshake. Connect again.");
    headers["mcp-protocol-version"] = version;
    await post(to, packetOf({ jsonrpc: "2.0", method: INITIALIZED }), {}, { receive: () => false });
    for (const setting of this.#settings.values()) {
      if ((await ask(setting)).error) this.events.log(`The new session refused ${setting.method}.`);
    }
    this.#headers = headers;
    this.#isLost = false;
    this.listen();
  }
}
