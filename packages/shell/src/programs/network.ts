import type { Programs } from "../base/program.js";

/** Programs that talk to other machines. */
export const network: Programs = {
  curl: {
    effect: "none",
    operands: "url",
    options: {
      text: "-X -u -A -e -m -w -x -r --request --user --user-agent --max-time --connect-timeout --retry --write-out --proxy --data-raw",
      url: "--url",
      upload: "-d -F -H --data --data-binary --data-ascii --data-urlencode --json --form --header",
      read: "-T --upload-file -K --config",
      word: "-b --cookie --cacert --cert --key",
      write: "-o --output -D --dump-header -c --cookie-jar",
      cwd: "--output-dir",
    },
    with: { "-O --remote-name": { model: "download" } },
  },
  wget: {
    effect: "none",
    model: "download",
    options: {
      text: "--header -U -T -t",
      read: "-i --input-file --post-file --body-file",
      write: "-O --output-document -o",
      cwd: "-P --directory-prefix",
    },
    with: { "-O --output-document --spider": { model: undefined, operands: "url" } },
  },
  "http https xh": { effect: "net.request", operands: "upload" },
  ssh: { operands: ["url", "code"], options: { text: "-p -l -o -J -L -R -w", word: "-i -F" } },
  "ssh-keygen": { operands: "text", options: { write: "-f" } },
  "nc ncat telnet ftp sftp": { operands: ["url", "text"], options: { text: "-p -o -w", word: "-i -F" } },
  scp: { model: "sync", options: { text: "-P -o -J", word: "-i -F" } },
  rsync: {
    model: "sync",
    options: { text: "-e --rsh --exclude --include -f --filter" },
    with: { "-n --dry-run": { model: undefined, operands: "text" } },
  },
};
