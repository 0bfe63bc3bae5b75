/** A linear condition on a plan: the gains of its moves must add up to at least `need`. */
export interface Row {
  /** By move index. */
  readonly gains: Float64Array;
  readonly need: number;
  /**
   * Set on the rows that the search should try to exceed. It aims for the greatest smallest
   * `surplus / unit` among them. This steers it and never rules a plan out.
   */
  readonly unit?: number;
}
