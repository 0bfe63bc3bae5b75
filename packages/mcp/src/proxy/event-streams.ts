import type { ServerResponse } from "node:http";
import { openEvents, writeEvent } from "./http-reply.js";
import type { Packet } from "./message.js";

/** Past either limit, a session's oldest event can no longer be sent again. */
const MAX_KEPT = { events: 1000, characters: 8 * 1024 * 1024 };
const RETRY_MS = 1000;

/** One stream of server-sent events. It outlives its connections. */
export interface EventStream {
  readonly number: number;
  /** Its events have ids, so that a client can come back for the rest. Clients before 2025-11-25 cannot be primed. */
  isResumable: boolean;
  connection?: ServerResponse;
  /** The id of the last event that went to a connection. */
  written: number;
  /** Its response has been sent, or its request was cancelled. */
  isOver?: boolean;
}

interface Event {
  readonly stream: EventStream;
  readonly id: number;
  readonly text: string;
}

/** The streams of one session, with their latest events. */
export class EventStreams {
  readonly #open = new Map<number, EventStream>();
  readonly #events: Event[] = [];
  #characters = 0;
  #serial = 0;

  create(isResumable: boolean): EventStream {
    const stream = { number: ++this.#serial, isResumable, written: 0 };
    this.#open.set(stream.number, stream);
    return stream;
  }

  /** Puts a stream on a connection, in place of any other, and sends what came after the event `after`. */
  connect(stream: EventStream, connection: ServerResponse, after = stream.written): void {
    this.disconnect(stream);
    stream.connection = connection;
    connection.on("close", () => {
      if (stream.connection === connection) stream.connection = undefined;
    });
    openEvents(connection);
    // This event has no data. It gives the client an id to come back with.
    if (stream.isResumable) connection.write(`id: ${stream.number}-${after}\nretry: ${RETRY_MS}\ndata: \n\n`);
    for (const event of this.#events) if (event.stream === stream && event.id > after) write(event);
    if (stream.isOver) this.disconnect(stream);
  }

  /** Goes on from a `Last-Event-ID`, and says whether the rest of that stream is still known. */
  resume(lastEventId: string, connection: ServerResponse): boolean {
    const [, number, after] = (/^(\d+)-(\d+)$/.exec(lastEventId) ?? []).map(Number);
    const last = this.#events.findLast(({ stream }) => stream.number === number);
    const stream = this.#open.get(number ?? 0) ?? last?.stream;
    if (!stream) return false;
    // This status tells a client that there is no more to come back for.
    if (stream.isOver && last?.id === after) connection.writeHead(204).end();
    else this.connect(stream, connection, after);
    return true;
  }

  /** A response is the last event of its stream. */
  send(stream: EventStream, { message, text }: Packet): void {
    const event = { stream, id: ++this.#serial, text };
    write(event);
    if (stream.isResumable || !stream.connection) this.#keep(event);
    if (message.method === undefined) this.end(stream);
  }

  disconnect(stream: EventStream): void {
    stream.connection?.end();
    stream.connection = undefined;
  }

  end(stream: EventStream): void {
    stream.isOver = true;
    this.#open.delete(stream.number);
    this.disconnect(stream);
  }

  #keep(event: Event): void {
    const events = this.#events;
    while (events.length >= MAX_KEPT.events || this.#characters > MAX_KEPT.characters)
      this.#characters -= events.shift()?.text.length ?? 0;
    events.push(event);
    this.#characters += event.text.length;
  }
}

function write({ stream, id, text }: Event): void {
  if (!stream.connection) return;
  writeEvent(stream.connection, text, stream.isResumable ? `${stream.number}-${id}` : undefined);
  stream.written = id;
}
