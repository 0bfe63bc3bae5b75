/** What an operand of a program, or the value of one of its options, is. */
export const ROLES = [
  /** Only data. */
  "text",
  /** A read, if it names a file that exists. */
  "word",
  "read",
  /** A read of a folder with all that lies in it. */
  "readAll",
  "list",
  "write",
  "writeAll",
  "delete",
  /** A delete that cannot take a folder's contents. */
  "unlink",
  "mkdir",
  /** The folder that the program changes to. */
  "cwd",
  "url",
  /** Data, or a file after `@` or `<`, as curl has it. */
  "upload",
  /** Inline code in another language. */
  "code",
  /** A file of code. */
  "script",
  /** A command line in one word. */
  "shell",
  /** This word and all after it are another command. */
  "command",
  /** This word and all after it are joined into a command line. */
  "line",
] as const;

export type Role = (typeof ROLES)[number];

export const PROGRAM_EFFECTS = [
  "process.run",
  "code.run",
  "git.discard",
  "package.publish",
  "infra.change",
  "net.request",
  "none",
] as const;

/** What is known of a program, or of one of its subcommands. Each list of names or options is written with spaces. */
export interface Program {
  /** What running it is, besides what its words say. It is `process.run` unless set. */
  readonly effect?: (typeof PROGRAM_EFFECTS)[number] | "sprag.command";
  /** By position, and the last stands for the rest. Each is a `word` unless set. */
  readonly operands?: Role | readonly Role[];
  /** The options that take a value, by what the value is. */
  readonly options?: { readonly [Kind in Role]?: string };
  /** What changes when any of some options is given. */
  readonly with?: Readonly<Record<string, Program>>;
  /** By name or glob. A subcommand has its program's `options` and `with` too. */
  readonly commands?: Programs;
  /** The subcommand may be any operand, as in `gcloud compute disks delete`. */
  readonly anywhere?: boolean;
  /** The function that reads its operands, where roles are not enough. */
  readonly model?: string;
}

export type Programs = Readonly<Record<string, Program>>;
