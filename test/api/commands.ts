const notes = (...parts) => parts.filter(Boolean).join("; ");
const sharedNotes = ({ argChoices, defaultValue }) => [
  argChoices && `one of ${argChoices.join(", ")}`,
  defaultValue !== undefined && `default ${JSON.stringify(defaultValue)}`,
];
const line = (name, note) => `  ${name}${note && `  (${note})`}`;

/** What a script can rely on in a commander program: its commands, arguments and flags, and not its help text. */
export function reportCommands(command, parents = []) {
  const path = [...parents, command.name()];
  const lines = [
    [path.join(" "), ...command.aliases()].join(" | "),
    ...command.registeredArguments.map((argument) => {
      const name = `${argument.name()}${argument.variadic ? "..." : ""}`;
      return line(argument.required ? `<${name}>` : `[${name}]`, notes(...sharedNotes(argument)));
    }),
    ...command.options
      .map((option) =>
        line(
          option.flags,
          notes(
            option.mandatory && "required",
            option.envVar && `env ${option.envVar}`,
            ...sharedNotes(option),
          ),
        ),
      )
      .sort(),
  ];
  return [
    `${lines.join("\n")}\n`,
    ...command.commands.map((child) => reportCommands(child, path)).sort(),
  ].join("\n");
}
