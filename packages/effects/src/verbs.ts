/** What an effect does to its paths shows in the last part of its type, as in `file.move` or `fs.deleteFolder`. */
function hasVerb(type: string, verbs: readonly string[]): boolean {
  const words = type.slice(type.lastIndexOf(".") + 1).split(/[^A-Za-z]+|(?<=[a-z])(?=[A-Z])/);
  return words.some((word) => verbs.includes(word.toLowerCase()));
}

/** Whether an effect acts on entries of a folder, as `rename` and `unlink` do, and not on what they lead to. */
export function movesOrDeletes(type: string): boolean {
  return hasVerb(type, ["move", "rename", "delete", "remove"]);
}

/** For an effect that can show what a file holds, by a new name or in a diff: the type of the read beside it. */
export function readTypeOf(type: string): string | undefined {
  return hasVerb(type, ["move", "rename", "edit"])
    ? `${type.slice(0, type.lastIndexOf(".") + 1)}read`
    : undefined;
}
