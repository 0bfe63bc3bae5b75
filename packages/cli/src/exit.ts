/** The exit codes that scripts rely on. */
export const EXIT = {
  ok: 0,
  /** The command ran, and the answer is no: a check failed, or an action was refused. */
  refused: 1,
  /** The command line, or a file that it names, cannot be understood. */
  usage: 2,
  /** The store cannot be opened or used. */
  store: 3,
} as const;
