import type { Effect, InvalidEffect, Json, JsonObject, NamedEffect, OnRepeat } from "@sprag/core";
import type { StandardSchemaV1 } from "@standard-schema/spec";

/**
 * What an effect with no `read` reads. TypeScript infers an object's functions from top to bottom, so it also
 * meets this type when `read` comes too late, and then its error shows this name.
 */
export interface WriteReadAboveExpect {
  readonly noRead: never;
}

/** A state as Sprag keeps it: its JSON form, so that a date or a bigint is a string and `undefined` is `null`. */
export type ReadState<T> = 0 extends 1 & T
  ? T
  : T extends undefined | WriteReadAboveExpect
    ? null
    : AsJson<T>;

type AsJson<T> = T extends Json
  ? T
  : T extends { toJSON(): infer Text }
    ? Text
    : T extends bigint
      ? string
      : T extends ReadonlyMap<string, infer Value>
        ? Readonly<Record<string, AsJson<Value>>>
        : T extends ReadonlySet<infer Item>
          ? readonly AsJson<Item>[]
          : T extends object
            ? { [Key in keyof T]: AsJson<T[Key]> }
            : T;

/** What a read is told. It never sees the tool's reply. */
export interface ReadOptions {
  /** After the tool: the id that `spec.ref(result)` gave. It says where to look, not what is there. */
  readonly ref?: string;
  readonly idempotencyKey: string;
  readonly context: {
    readonly scope: string;
    readonly mission: string;
    readonly actor?: string;
    readonly facts?: JsonObject;
    readonly key?: string;
    readonly callId?: string;
    readonly obligation?: string;
  };
}

/** Amounts by the name of a limit or resource. Each is 0 or more, and a fraction is rounded up. */
export type Amounts = Readonly<Record<string, number>>;

/** What Sprag needs to know of an effect besides its params. */
export interface Behaviour<Params, Read> {
  /** What is acted on. One attempt at a time holds a target. Creates and sends usually have none. */
  target?(params: Params): string | readonly string[];
  /** The state of the target, or `null` when it is absent. It is called before and after the tool. */
  read?(params: Params, options: ReadOptions): Read | PromiseLike<Read>;
  /** What the read after must match: objects by subset, arrays by length and position. */
  expect?(params: Params, before: ReadState<Read>): unknown;
  /** An expectation that a value cannot state, such as "the pid changed". */
  check?(params: Params, before: ReadState<Read>, observed: ReadState<Read>): boolean;
  /** The one sentence that an owner reads first. It is stored, so a secret param is given as its HMAC. */
  describe?(params: Params, before: ReadState<Read>): string;
  /** What the effect is predicted to draw on the allowance of `context.obligation`, by resource. */
  uses?(params: Params): Amounts;
  /** Real use by limit or resource, taken from the read after. */
  actual?(params: Params, observed: ReadState<Read>): Amounts;
  /** How long read-back polls a target that is slow to show a change. */
  readonly settleMs?: number;
  /** The target honours `attempt.idempotencyKey` for this long, so an `unknown` attempt may be sent again. */
  readonly idempotent?: { readonly forMs: number };
  /** The same effect again under no known key: `"replay"` (the default), `"ask"` or `"run"`. */
  readonly onRepeat?: OnRepeat;
  /** Twice does no harm, as with running tests. After an `unknown` attempt it may run again, and nobody is asked why. */
  readonly repeatable?: boolean;
  /** The other effects that a call amounts to, as a batch does to its items. Each is judged as if it had been called. */
  implies?(params: Params, context: ReadOptions["context"]): readonly (Effect<unknown> | InvalidEffect)[];
  /** A shell or code tool, whose real effect cannot be known. */
  readonly opaque?: boolean | ((params: Params) => boolean);
  /** Attempts do not bear on one another, as with reads. It holds no target, and is near no other type's denial. @internal */
  readonly shared?: boolean;
  /** Arguments that are no part of a call, such as a description for people. They are not recorded. @internal */
  readonly ignoreArgs?: readonly string[];
  /** Params that are replaced by HMACs under `secretKey` before any hash or write. */
  readonly secret?: readonly (keyof Params & string)[];
}

export interface EffectOptions<Input, Params, Read> extends Behaviour<NoInfer<Params>, Read> {
  /** A dotted name, such as `payment.refund`. */
  readonly type: string;
  /** A synchronous Standard Schema, such as zod's, that gives a JSON object. */
  readonly params: StandardSchemaV1<Input, Params>;
}

/** Call it with params to get an effect. Name it in a policy to get typed rules. */
export interface EffectDefinition<Input = never, Params = unknown, Before = unknown>
  extends NamedEffect<Params, Before> {
  (params: Input): Effect<Params> | InvalidEffect;
}

/** Effects whose types are not known ahead, such as one for each tool of a server. */
export interface EffectFamily {
  /** A prefix and `*`, such as `mcp.*`. */
  readonly type: `${string}.*`;
  /** Nothing is known of what its members do, so one whose arguments name a denied target needs an owner. */
  readonly unmapped?: boolean;
  /** The definition of one type that has the prefix. */
  member(type: string): EffectDefinition<JsonObject, JsonObject>;
}
