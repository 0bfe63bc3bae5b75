/** ` Did you mean "x"?` for the known name nearest to a mistaken one, or nothing when none is near. */
export function didYouMean(name: string, known: Iterable<string>): string {
  let best: string | undefined;
  let bestDistance = Math.max(2, Math.floor(name.length / 3)) + 1;
  for (const candidate of known) {
    if (Math.abs(candidate.length - name.length) >= bestDistance) continue;
    const distance = editDistance(name.toLowerCase(), candidate.toLowerCase());
    if (distance < bestDistance) [best, bestDistance] = [candidate, distance];
  }
  return best === undefined ? "" : ` Did you mean "${best}"?`;
}

/** The message for the first key of `value` that is not known, or `undefined` when all are. */
export function unknownKey(
  value: object,
  known: readonly string[],
): { key: string; message: string } | undefined {
  const key = Object.keys(value).find((name) => !known.includes(name));
  if (key === undefined) return undefined;
  const advice = didYouMean(key, known) || ` The keys are: ${known.join(", ")}.`;
  return { key, message: `has an unknown key "${key}".${advice}` };
}

function editDistance(left: string, right: string): number {
  let previous = Array.from({ length: right.length + 1 }, (_, index) => index);
  for (let row = 0; row < left.length; row++) {
    let cell = row + 1;
    const current = [cell];
    for (let column = 0; column < right.length; column++) {
      const substituted = (previous[column] ?? 0) + (left[row] === right[column] ? 0 : 1);
      cell = Math.min(substituted, cell + 1, (previous[column + 1] ?? 0) + 1);
      current.push(cell);
    }
    previous = current;
  }
  return previous[right.length] ?? 0;
}
