// Small file commands over one scratch tree. Every path is relative, and stays inside that tree.
import fc from "fast-check";

export const FILES = {
  "work/a.txt": "a\n",
  "work/b.txt": "b\n",
  "work/two words.txt": "a\n",
  "work/.hidden": "a\n",
  "work/list": "a.txt\nsrc/c.ts\n",
  "work/src/c.ts": "a\n",
  "work/src/d.ts": "",
  "work/src/deep/e.ts": "a\n",
  "work/out/f.log": "a\n",
  "other/g.txt": "a\n",
};
export const LINKS = { "work/link": "../other", "work/alias": "src/c.ts" };

const oneOf = (list) => fc.constantFrom(...list.trim().split(/\s{2,}/));

/** A template in which each `${…}` is drawn anew. */
const line = (texts, ...holes) =>
  fc.tuple(...holes).map((drawn) => texts.map((text, index) => text + (drawn[index] ?? "")).join(""));

const file = oneOf(`
  a.txt  b.txt  'two words.txt'  two\\ words.txt  .hidden  src/c.ts  ./src/deep/e.ts  src/../b.txt  out/f.log  alias
  link/g.txt  ../other/g.txt  link/../work/a.txt  new  new.txt  src/new.ts  made/x  c.ts  "$F"  $F  "$D/c.ts"
  \${F%.txt}.bak  "$PWD/a.txt"  ~/g.txt  $(echo b.txt)  "$(dirname src/c.ts)/d.ts"  a.tx"t"  $'\\x61.txt'`);
const folder = oneOf(
  `src  src/  src/deep  out  out/  link  link/  ../other  made  made/inner  "$D"  ./src/.`,
);
const several = oneOf(
  `*.txt  src/*  src/*.ts  */*.ts  ?.txt  [ab].txt  {a,b}.txt  src/{c,n}.ts  link/*  *.none  .h*  "$D"/*  n{1..2}`,
);
const files = fc.oneof(file, several, line`${file} ${file}`);
const any = fc.oneof(file, folder, several);
const place = fc.oneof(file, folder);
const tests = oneOf(
  `-name '*.ts'  -type f  -name '*.txt' -type f  ! -name '*.ts' -type f  -maxdepth 1 -type f  -empty  -path '*/deep/*'  -type l`,
);

const simple = fc.oneof(
  line`echo x ${oneOf(">  >>  >|  &>  2>  1>>")} ${file}`,
  line`cat ${files} > ${file}`,
  line`echo x | tee ${oneOf("-a  --append  --")} ${files}`,
  line`${oneOf("touch  rm  rm -f  unlink  truncate -s 1  chmod 700  gzip  gzip -k")} ${files}`,
  line`${oneOf("rm -r  rm -rf  rm -d  rmdir  rmdir -p  mkdir  mkdir -p  chmod -R u+x")} ${any}`,
  line`${oneOf("cp  cp -r  cp -a  cp -rT  cp -f  cp -b  mv  mv -f  mv -T  mv -n  mv -b  install  install -D")} ${any} ${place}`,
  line`${oneOf("cp -t  cp -r -t  mv -t  cp --parents -t")} ${folder} ${any}`,
  line`${oneOf("ln -s  ln -sf  ln -sfn  ln -sr  ln")} ${place} ${place}`,
  line`sed ${oneOf("-i  -i.bak  -E -i  --in-place  -i -e  -ni")} s/a/z/p ${files}`,
  line`sed -n 'w copy' ${file}`,
  line`sort ${file} -o ${file}`,
  line`uniq ${file} ${file}`,
  line`dd if=${file} of=${file}`,
  line`tar cf ${file} ${place}`,
  line`find ${folder} ${tests} ${oneOf("-delete  -exec rm {} +  -exec cp {} {}.old \\;  -execdir touch seen \\;  | xargs rm  -print0 | xargs -0 sed -i s/a/z/")}`,
  line`echo ${files} | xargs ${oneOf("touch  rm -f  -n 1 rm  -I % cp % out")}`,
  line`${oneOf("xargs rm -f < list  rm -f $(cat list)")}`,
  line`${oneOf("cd  cd -P  pushd")} ${folder}`,
  oneOf("cd -  popd  false  F=b.txt  F=src/d.ts  D=out  export D=link"),
);

const { command } = fc.letrec((tie) => ({
  command: fc.oneof(
    { maxDepth: 3 },
    { weight: 4, arbitrary: simple },
    {
      weight: 5,
      arbitrary: line`${tie("command")}${fc.constantFrom("; ", " && ", " || ", "\n")}${tie("command")}`,
    },
    line`( ${tie("command")} )`,
    line`{ ${tie("command")}; } 2> ${file}`,
    line`if [ -e ${place} ]; then ${tie("command")}; else ${tie("command")}; fi`,
    line`for F in ${files}; do ${tie("command")}; done`,
    line`while read -r F; do ${tie("command")}; done < list`,
    line`case $F in a*) ${tie("command")};; *) ${tie("command")};; esac`,
    line`: "$( ${tie("command")} )"`,
    line`${oneOf("env A=1  timeout 5  nice -n 1  command  time")} ${simple}`,
    simple.map((inner) => `step() { ${inner}; }; step`),
    tie("command").map((inner) => `bash -c '${inner.replaceAll("'", "'\\''")}'`),
  ),
}));

export const harmlessCommand = command.map((text) => `export F=a.txt D=src; ${text}`);
