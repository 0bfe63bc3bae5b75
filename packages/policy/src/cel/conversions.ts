import { UnsignedInt } from "@marcbachmann/cel-js/evaluator";

/** CEL's conversions between numbers and text. JavaScript's own take "" for 0, and "0b11" for 3. */

const INT_END = 2n ** 63n;

export function checkedInt(value: bigint): bigint {
  if (value >= -INT_END && value < INT_END) return value;
  throw new RangeError("integer overflow");
}

function truncated(value: number, above: number, below: number): bigint {
  if (value > above && value < below) return BigInt(Math.trunc(value));
  throw new RangeError("integer overflow");
}

function parseWhole(text: string, form: RegExp): bigint {
  if (text.length <= 100 && form.test(text)) return BigInt(text);
  throw new RangeError("the text is not a whole number in decimal digits");
}

function parseDouble(text: string): number {
  if (/^nan$/i.test(text)) return Number.NaN;
  if (/^[+-]?inf(?:inity)?$/i.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  const value = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i.test(text) ? Number(text) : Number.NaN;
  if (Number.isFinite(value)) return value;
  throw new RangeError("the text is not a decimal number that a double can hold");
}

const same = (value: unknown) => value;

export const CONVERSIONS = {
  "int(int): int": same,
  "int(uint): int": ({ value }: UnsignedInt) => checkedInt(value),
  "int(double): int": (value: number) => truncated(value, -(2 ** 63), 2 ** 63),
  "int(string): int": (text: string) => checkedInt(parseWhole(text, /^[+-]?\d+$/)),
  "uint(uint): uint": same,
  "uint(int): uint": (value: bigint) => new UnsignedInt(value),
  "uint(double): uint": (value: number) => new UnsignedInt(truncated(value, -Number.MIN_VALUE, 2 ** 64)),
  "uint(string): uint": (text: string) => new UnsignedInt(parseWhole(text, /^\d+$/)),
  "double(double): double": same,
  "double(int): double": Number,
  "double(uint): double": Number,
  "double(string): double": parseDouble,
  "string(string): string": same,
  "string(bool): string": String,
  "string(int): string": String,
  "string(uint): string": String,
  "string(double): string": (value: number) =>
    String(value)
      .replace(/^Infinity/, "+Inf")
      .replace("-Infinity", "-Inf"),
  "string(bytes): string": (bytes: Uint8Array) =>
    new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes),
};
