import {
  type Difference,
  formatPath,
  isJsonArray,
  isJsonObject,
  type Json,
  type JsonPath,
  valueAt,
} from "@sprag/core";

const MAX_DIFFERENCES = 50;

/**
 * Where an observed state disagrees with an expected one: objects by subset, arrays by length and
 * position, recursively. It lists at most 50 places.
 *
 * @example
 * compare({ cabin: "economy" }, { cabin: "business", bags: 2 });
 * // [{ path: "cabin", expected: "economy", observed: "business" }]
 */
export function compare(expected: Json, observed: Json): Difference[] {
  const differences: Difference[] = [];

  function visit(want: Json, have: Json | undefined, path: JsonPath): void {
    if (differences.length === MAX_DIFFERENCES) return;
    if (isJsonObject(want) && isJsonObject(have)) {
      for (const [key, item] of Object.entries(want)) visit(item, valueAt(have, [key]), [...path, key]);
    } else if (isJsonArray(want) && isJsonArray(have) && want.length === have.length) {
      for (const [index, item] of want.entries()) visit(item, have[index], [...path, index]);
    } else if (want !== have) {
      differences.push({
        path: formatPath(path),
        expected: want,
        ...(have !== undefined && { observed: have }),
      });
    }
  }

  visit(expected, observed, []);
  return differences;
}
