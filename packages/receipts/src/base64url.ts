/** Node's `TextEncoder` takes several times as long as its `Buffer` over a short text. */
export function utf8Of(text: string): Uint8Array {
  return globalThis.Buffer ? Buffer.from(text) : new TextEncoder().encode(text);
}

export function toBase64url(bytes: Uint8Array): string {
  if (globalThis.Buffer)
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("base64url");
  const binary = Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
  return btoa(binary).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** The bytes, or `undefined` unless the text is their one unpadded spelling. */
export function fromBase64url(text: string): Uint8Array | undefined {
  const bytes = globalThis.Buffer ? Buffer.from(text, "base64url") : decodeWithoutBuffer(text);
  // Decoders skip stray characters and the last one's spare bits. Were those ignored, a changed token would still verify.
  return bytes && toBase64url(bytes) === text ? bytes : undefined;
}

function decodeWithoutBuffer(text: string): Uint8Array | undefined {
  if (text.length % 4 === 1 || /[^\w-]/.test(text)) return undefined;
  const binary = atob(text.replaceAll("-", "+").replaceAll("_", "/"));
  return Uint8Array.from(binary, (character) => character.charCodeAt(0));
}
