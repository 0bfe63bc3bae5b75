import type { Program, Programs } from "../base/program.js";

const only = (operands: Program["operands"], options?: Program["options"], more?: Program): Program => ({
  effect: "none",
  operands,
  options,
  ...more,
});
const modelled = (model: string, options?: Program["options"]): Program => ({
  effect: "none",
  model,
  options,
});

const INTO = "-t --target-directory -S --suffix";

/** Programs that only act on the files that they are given. */
export const files: Programs = {
  cat: modelled("cat"),
  "tac nl more less bat rev strings xxd od hexdump base32 wc cksum sum md5 md5sum shasum sha*sum zcat bzcat xzcat expand fold fmt column paste comm cmp":
    only("read"),
  base64: only("read", { text: "-w", read: "--input", write: "-o --output" }),
  "head tail": only("read", { text: "-n -c --lines --bytes" }),
  cut: only("read", { text: "-d -f -c -b" }),
  diff: only("read", { text: "-U -x --exclude" }),
  sort: only("read", { text: "-k -t -S", write: "-o --output" }),
  uniq: only(["read", "write"], { text: "-f -s -w" }),
  "ls dir tree du df stat file readlink": only("list", { text: "-I -L --ignore" }),
  rm: only("unlink", {}, { with: { "-r -R --recursive": { operands: "delete" } } }),
  unlink: only("unlink"),
  rmdir: only("unlink", {}, { with: { "-p --parents": { model: "deleteParents" } } }),
  shred: only("write", { text: "-n -s" }, { with: { "-u --remove": { operands: "unlink" } } }),
  "rimraf trash trash-put del del-cli": modelled("deleteGlobs"),
  "mkdir mkdirp": only("mkdir", { text: "-m --mode" }),
  touch: only("write", { text: "-d -t --date", list: "-r --reference" }),
  truncate: only("write", { text: "-s --size", list: "-r --reference" }),
  "tee sponge mkfifo dos2unix unix2dos": only("write"),
  "chmod chown chgrp": modelled("permissions"),
  cp: modelled("copy", { text: INTO }),
  install: {
    ...modelled("copy", { text: `${INTO} -m -o -g --mode` }),
    with: { "-d": only("mkdir", {}, { model: undefined }) },
  },
  mv: modelled("move", { text: INTO }),
  "ln link": modelled("link", { text: INTO }),
  dd: modelled("dd"),
  find: modelled("find"),
  "fd fdfind": { model: "fd", operands: "text" },
  "mkfs mkfs.* mkswap wipefs": { operands: "write", options: { text: "-t -L" } },
  "sed gsed": modelled("sed", { text: "-e --expression -l", script: "-f --file" }),
  "awk gawk mawk": modelled("awk", { text: "-F -v -i", script: "-f --file" }),
  "grep egrep fgrep zgrep rg ag ack": modelled("grep", {
    text: "-e --regexp -A -B -C -m -d -g -t -T --glob --iglob --type --include --exclude --exclude-dir --max-count",
    read: "-f --file",
  }),
  jq: only(["text", "word"], { read: "-f --from-file" }),
  yq: only("word", {}, { with: { "-i --inplace": { operands: ["text", "write"] } } }),
  patch: modelled("diff", { text: "-p -i --input -F -z", cwd: "-d --directory", write: "-o --output" }),
  "apply_patch applypatch": modelled("applyPatch"),
  "vi vim nvim ex ed nano emacs": {
    effect: "code.run",
    operands: "write",
    options: { text: "-c --cmd --eval" },
  },
  "tar bsdtar": { model: "tar" },
  zip: { operands: ["write", "readAll"], options: { text: "-x -i" } },
  unzip: { model: "unzip", options: { text: "-d -x" } },
  "gzip gunzip bzip2 bunzip2 xz unxz": { model: "compress" },
  "rename split csplit": { effect: "code.run" },
};
