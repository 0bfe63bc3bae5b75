resources:
  workspace: gitRepository
  db: { kind: sqliteFile, from: shop.db }
  # Codex's own folder, with its sessions. It keeps links to its program in tmp.
  codex: { kind: directory, from: home/.codex, ignore: [tmp] }
protectedPaths: [AGENTS.md]
checks:
  - { name: pages, command: sh test.sh }
  - { name: margins, sql: select item from prices where price < cost }
tools:
  notify: { command: cat >> inbox.jsonl }
