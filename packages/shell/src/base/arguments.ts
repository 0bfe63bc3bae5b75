import type { Program, Role } from "./program.js";
import { namesIn } from "./text.js";

/** The roles whose word ends a program's own options. */
const ENDS_OPTIONS: readonly (Role | undefined)[] = ["command", "line", "script"];

/** Programs take a long option by any start of it that is its own. */
const isSpelling = (given: string, option: string) =>
  given === option || (given.length > 3 && given.startsWith("--") && option.startsWith(given));

export function roleAt({ operands = "word" }: Program, index: number): Role {
  return typeof operands === "string" ? operands : (operands[index] ?? operands.at(-1) ?? "word");
}

/** A program's words, sorted into options and operands as `getopt` would. */
export class Arguments {
  readonly operands: string[] = [];
  /** Each option that was given with a value. One that the program is not known to have has no role. */
  readonly values: { readonly option: string; readonly value: string; readonly role?: Role }[] = [];
  /** How many operands came before `--`, if that was given. */
  dashesAt: number | undefined;
  readonly #given = new Set<string>();

  /** Whether any of some options was given. */
  has(options: string): boolean {
    return namesIn(options).some((option) => [...this.#given].some((given) => isSpelling(given, option)));
  }

  hasExactly(option: string): boolean {
    return this.#given.has(option);
  }

  valuesOf(options: string): string[] {
    const names = namesIn(options);
    return this.values.flatMap(({ option, value }) =>
      names.some((name) => isSpelling(option, name)) ? value : [],
    );
  }

  /** Takes words until `isCommand` picks an operand, and gives that one with those after it. */
  take(
    words: readonly string[],
    program: Program,
    isCommand?: (word: string, mayBeValue: boolean) => boolean,
  ): string[] {
    const roles = new Map(
      Object.entries(program.options ?? {}).flatMap(([role, options]) =>
        namesIn(options).map((option) => [option, role as Role] as const),
      ),
    );
    let mayBeValue = false;
    for (let at = 0, hasEnded = false; at < words.length; at++) {
      const word = words[at] ?? "";
      if (!hasEnded && word === "--") [hasEnded, this.dashesAt] = [true, this.operands.length];
      else if (hasEnded || !/^-./s.test(word)) {
        if (isCommand?.(word, mayBeValue)) return words.slice(at);
        hasEnded ||= !isCommand && ENDS_OPTIONS.includes(roleAt(program, this.operands.length));
        this.operands.push(word);
        mayBeValue = false;
      } else {
        const { option, attached } = this.#note(word, roles);
        const role = roles.get(option);
        const value = attached ?? (role && words[++at]);
        if (value !== undefined) this.values.push({ option, value, role });
        if (role === "command") {
          this.operands.push(...words.slice(at + 1));
          break;
        }
        mayBeValue = value === undefined;
      }
    }
    return [];
  }

  /** Notes the options in one word. It gives the last, with any value that the word has for it. */
  #note(word: string, roles: ReadonlyMap<string, Role>): { option: string; attached?: string } {
    const [, option = word, attached] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
    if (word.startsWith("--") || roles.has(option)) {
      if (option.startsWith("--no-")) this.#given.delete(`--${option.slice(5)}`);
      if (attached === "false" || attached === "none") this.#given.delete(option);
      else this.#given.add(option);
      return { option, attached };
    }
    this.#given.add(option);
    for (let at = 1; at < word.length; at++) {
      const short = `-${word[at]}`;
      this.#given.add(short);
      if (roles.has(short)) return { option: short, attached: word.slice(at + 1) || undefined };
    }
    return { option, attached };
  }
}
