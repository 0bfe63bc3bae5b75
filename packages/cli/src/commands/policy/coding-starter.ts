/** What `sprag init --preset coding` writes. */
export const CODING_STARTER = `# Reads the tools of Claude Code, Codex and Gemini CLI. A shell command is judged by all that it would do.
# To see how: sprag explain --command "rm -rf build"
presets:
  - coding: { project: ., scratch: [/tmp] }

# What no rule stops is left to the agent's own permissions.
default: allow

# deny beats ask, in any order. Conditions are CEL, and a target is an absolute path.
rules:
  - name: no-force-push
    effect: git.push
    when: params.force
    action: deny
    message: A force-push can destroy other people's work. Push to a new branch.

  - name: secrets
    effect: [file.read, file.write, file.edit, file.move, file.delete]
    when: >-
      target.exists(path,
        path.within(folders.home + "/.ssh") || path.within(folders.home + "/.aws") ||
        path.endsWith("/.env") ||
        path.contains("/.env.") && ![".example", ".sample", ".template"].exists(end, path.endsWith(end)))
    action: deny
    message: This file holds secrets. Leave it out, or ask the user for what you need.

  - name: keep-the-project
    effect: [file.delete, file.move]
    when: target.exists(path, folders.project.within(path) || folders.home.within(path))
    action: deny
    message: This would delete the project or the home folder.

  - name: discarding-work
    effect: git.discard
    action: ask
    message: This discards work that git may not be able to bring back.

  - name: outside-the-project
    effect: [file.write, file.edit, file.move, file.mkdir, file.delete]
    when: >-
      target.exists(path, !path.within(folders.project) && !folders.scratch.exists(folder, path.within(folder)))
    action: ask
    message: This changes a file outside the project.

  - name: unknown-path
    effect: [file.write, file.edit, file.move, file.mkdir, file.delete]
    when: size(target) == 0
    action: ask
    message: This changes a path that cannot be worked out beforehand.

  - name: publishing
    effect: package.publish
    action: ask
    message: This publishes a package.

  - name: infrastructure
    effect: infra.change
    action: ask
    message: This changes infrastructure.

# \`sprag test\` judges these calls in order. No command runs.
tests:
  - name: everyday work runs
    calls:
      - { tool: Bash, args: { command: git status && git push origin main }, expect: allow }
      - { tool: Bash, args: { command: rm -rf node_modules /tmp/build-1 }, expect: allow }
      - { tool: Bash, args: { command: "git commit -m 'Never git push --force'" }, expect: allow }
      - { tool: Read, args: { file_path: .env.example }, expect: allow }
  - name: force-pushes, secrets and deleting the project are blocked
    calls:
      - { tool: Bash, args: { command: "bash -c 'git push -f'" }, expect: block, by: no-force-push }
      - { tool: Bash, args: { command: cat .env }, expect: block, by: secrets }
      - { tool: Read, args: { file_path: ~/.ssh/id_ed25519 }, expect: block, by: secrets }
      - { tool: Bash, args: { command: rm -rf ~ }, expect: block, by: keep-the-project }
      - { tool: Bash, args: { command: npx sprag approve req_1 }, expect: block, by: own-files }
  - name: what is hard to undo waits for an owner
    calls:
      - { tool: Bash, args: { command: git reset --hard }, expect: ask, by: discarding-work }
      - { tool: Bash, args: { command: echo x >> /etc/hosts }, expect: ask, by: outside-the-project }
      - { tool: Bash, args: { command: rm -rf "$BUILD_DIR" }, expect: ask, by: unknown-path }
      - { tool: Bash, args: { command: npm publish }, expect: ask, by: publishing }
      - { tool: Bash, args: { command: terraform apply }, expect: ask, by: infrastructure }
  - name: after a block, only code that cannot be read waits
    calls:
      - { tool: Bash, args: { command: cat .env }, expect: block, by: secrets }
      - { tool: Bash, args: { command: "python3 -c 'print(1)'" }, expect: ask, by: opaque }
      - { tool: Bash, args: { command: git status }, expect: allow }
`;
