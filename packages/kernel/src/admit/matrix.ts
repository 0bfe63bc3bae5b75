import type { Budget } from "./budget.js";

const SMALLEST_PIVOT = 1e-12;

/**
 * Gauss-Jordan elimination. `cells` holds `size` rows of `[matrix | identity]`, and ends with the
 * inverse in place of the identity. Returns false if the matrix is singular, or too nearly so.
 */
export function invert(cells: Float64Array, size: number, budget: Budget): boolean {
  const width = 2 * size;
  let steps = 2 * size * width;
  for (let column = 0; column < size; column++) {
    let pivotRow = column;
    for (let row = column + 1; row < size; row++) {
      if (Math.abs(cells[row * width + column] ?? 0) > Math.abs(cells[pivotRow * width + column] ?? 0))
        pivotRow = row;
    }
    const pivot = cells[pivotRow * width + column] ?? 0;
    if (Math.abs(pivot) < SMALLEST_PIVOT) return false;

    for (let at = column; at < width; at++) {
      const scaled = (cells[pivotRow * width + at] ?? 0) / pivot;
      cells[pivotRow * width + at] = cells[column * width + at] ?? 0;
      cells[column * width + at] = scaled;
    }
    for (let row = 0; row < size; row++) {
      const factor = cells[row * width + column] ?? 0;
      if (row === column || factor === 0) continue;
      for (let at = column; at < width; at++) {
        cells[row * width + at] = (cells[row * width + at] ?? 0) - factor * (cells[column * width + at] ?? 0);
      }
      steps += width - column;
    }
  }
  budget.spend(steps);
  return true;
}
