/** What Sprag uses of a `pg.Pool`. It is written out, so that Sprag's types compile without `pg`. */
export interface PostgresPool {
  readonly totalCount: number;
  readonly options?: { readonly max?: number | undefined };
  connect(): Promise<PostgresClient>;
  on(event: "error", listener: (error: Error) => void): unknown;
}

/** What Sprag uses of a client from a `pg.Pool`. */
export interface PostgresClient {
  query(config: { text: string }): unknown;
  on(event: "error", listener: (error: Error) => void): unknown;
  off(event: "error", listener: (error: Error) => void): unknown;
  release(destroy?: boolean): void;
}
