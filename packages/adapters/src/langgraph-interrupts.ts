import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import type { ToolRunnableConfig } from "@langchain/core/tools";
import { interrupt, isGraphDrained, isGraphInterrupt } from "@langchain/langgraph";
import { isObject, SpragError } from "@sprag/core";

/** Where LangGraph keeps the resume values of one task, which its calls of `interrupt()` take in order. */
interface Scratchpad {
  resume: unknown[];
  interruptCounter: number;
  /** The value of the latest resume, until an `interrupt()` has taken it. */
  nullResume?: unknown;
  consumeNullResume(): unknown;
}

type Write = [channel: string, value: unknown];
const RESUME = "__resume__";
const INVALID_RESUME = Symbol.for("langgraph.invalid_resume");

/** At the end of a task's saved resume values, this says that the next one is for Sprag's pause. */
const PAUSED = "sprag/paused";

/** For each task, the end of its latest governed call's turn. */
const turns = new WeakMap<Scratchpad, Promise<void>>();

/** Whether a tool threw this to stop its graph until a resume. */
export function isPause(error: unknown): boolean {
  return isObject(error) && (isGraphInterrupt(error) || isGraphDrained(error) || INVALID_RESUME in error);
}

/** Makes a value the task's latest resume again, for the next `interrupt()` or subgraph to take. */
function offer(pad: Scratchpad, value: unknown): void {
  if (value == null) return;
  pad.nullResume = value;
  pad.consumeNullResume = () => {
    pad.nullResume = undefined;
    return value;
  };
}

/**
 * One governed call's part in the interrupts of its task. LangGraph matches resume values to questions by their order
 * alone. A pause for an owner is not repeated once it is answered, and a tool that replays does not ask again, so each
 * would hand a later question the wrong answer.
 */
export class Interrupts {
  /** How many resume values the tool has taken. */
  answers = 0;
  #started = false;
  #endTurn = () => {};
  readonly #pad: Scratchpad | undefined;
  readonly #send: ((writes: Write[]) => void) | undefined;

  constructor({ configurable }: ToolRunnableConfig) {
    this.#pad = configurable?.__pregel_scratchpad;
    this.#send = configurable?.__pregel_send;
  }

  /** Drops the resume that ended Sprag's pause, and waits until the task's earlier calls have started or ended. */
  async takeTurn(): Promise<void> {
    const pad = this.#pad;
    if (!pad) return;
    const at = pad.resume.findIndex((value) => isObject(value) && PAUSED in value);
    if (at !== -1) {
      // A resume by the interrupt's id is in the list already. Any other waits to be taken.
      const [mark, ...byId] = pad.resume.splice(at);
      if (byId.length === 0) pad.consumeNullResume();
      offer(pad, Object(mark).held);
      this.#send?.([[RESUME, [...pad.resume]]]);
    }
    const earlier = turns.get(pad);
    turns.set(
      pad,
      new Promise((resolve) => {
        this.#endTurn = resolve;
      }),
    );
    await earlier;
  }

  endTurn(): void {
    this.#endTurn();
  }

  /** Runs the tool, and counts the resume values that it takes. LangGraph saves the list each time that one is taken. */
  within<Result>(config: ToolRunnableConfig, tool: (config: ToolRunnableConfig) => Result): Result {
    this.#started = true;
    this.endTurn();
    if (!this.#pad) return tool(config);
    const __pregel_send = (writes: Write[]) => {
      this.answers += writes.filter(([channel]) => channel === RESUME).length;
      this.#send?.(writes);
    };
    const counting = (outer: ToolRunnableConfig) => ({
      ...outer,
      configurable: { ...outer.configurable, __pregel_send },
    });
    const ambient = AsyncLocalStorageProviderSingleton.getRunnableConfig() ?? config;
    return AsyncLocalStorageProviderSingleton.runWithConfig(
      counting(ambient),
      () => tool(counting(config)),
      true,
    );
  }

  /** Passes over the resume values that a replayed tool took when it ran. */
  skip(answers: number): void {
    const pad = this.#pad;
    if (!pad || this.#started) return;
    const left = pad.resume.length - 1 - pad.interruptCounter;
    pad.interruptCounter += Math.max(0, Math.min(answers, left));
  }

  /** Pauses the graph by throwing. `message` is the error's text, which middleware may show to the model. */
  pause(value: unknown, message: string): void {
    const pad = this.#pad;
    if (!pad)
      throw new SpragError("invalid_argument", `${message} Only a tool in a graph can pause for an owner.`);
    // A resume that nobody has taken answers the tool's own question, so it is saved for when the tool may run.
    const held = pad.nullResume;
    pad.nullResume = undefined;
    const { interruptCounter } = pad;
    pad.interruptCounter = pad.resume.push({ [PAUSED]: true, held }) - 1;
    try {
      this.#send?.([[RESUME, [...pad.resume]]]);
      interrupt(value);
    } catch (error) {
      throw isPause(error) ? Object.assign(error as Error, { message, stack: message }) : error;
    } finally {
      // The task's other tools are still running, and must not take the mark for an answer.
      pad.resume.pop();
      pad.nullResume = held;
      pad.interruptCounter = interruptCounter;
    }
  }
}
