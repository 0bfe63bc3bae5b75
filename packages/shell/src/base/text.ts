/** Stands in a word for text that cannot be known without running something. No real argument can hold it. */
export const UNKNOWN = "\0";

export const isKnown = (text: string): boolean => !text.includes(UNKNOWN);

/** A word as a rule or a person is shown it. */
export const shown = (text: string): string => text.replaceAll(UNKNOWN, "…").toWellFormed();

/** The names in a list that is written with spaces. */
export const namesIn = (list: string): string[] => list.trim().split(/\s+/);

/** A command is past one of the stated limits. What is left of it is opaque. */
export class TooMuch extends Error {}
