import { withImage } from "./sqlite-tables.js";

/** What `dbstat` says of a page that a table or an index uses. */
interface UsedPage {
  readonly pageno: number;
  readonly pagetype: "internal" | "leaf" | "overflow";
  readonly payload: number;
}

const FILE_HEADER_BYTES = 100;

/** Zeroes the gap between a b-tree page's cell pointers and its cells, and each free block among the cells. */
function scrubTreePage(page: Buffer, header: number, isLeaf: boolean): void {
  const pointersEnd = header + (isLeaf ? 8 : 12) + 2 * page.readUInt16BE(header + 3);
  page.fill(0, pointersEnd, page.readUInt16BE(header + 5) || 65_536);
  for (let block = page.readUInt16BE(header + 1); block !== 0; block = page.readUInt16BE(block))
    page.fill(0, block + 4, block + page.readUInt16BE(block + 2));
}

/**
 * Zeroes whatever deleted rows have left in a sound database. Unlike `vacuum` it moves nothing, so versions still share
 * their unchanged pages. The layout is that of https://sqlite.org/fileformat2.html.
 */
export function scrub(image: Buffer): void {
  if (image.length === 0) return;
  const pageBytes = image.readUInt16BE(16) === 1 ? 65_536 : image.readUInt16BE(16);
  const usableBytes = pageBytes - image.readUInt8(20);
  const pageAt = (number: number) => image.subarray((number - 1) * pageBytes).subarray(0, usableBytes);

  withImage(image, (db) => {
    // A table of the run's own could be named dbstat, and none can be in the temporary schema.
    db.exec("create virtual table temp.pages using dbstat(main)");
    const used = db.prepare<[], UsedPage>("select pageno, pagetype, payload from temp.pages");
    for (const { pageno, pagetype, payload } of used.iterate()) {
      if (pagetype === "overflow") pageAt(pageno).fill(0, 4 + payload);
      else scrubTreePage(pageAt(pageno), pageno === 1 ? FILE_HEADER_BYTES : 0, pagetype === "leaf");
    }
  });
  for (let trunk = image.readUInt32BE(32); trunk !== 0; trunk = pageAt(trunk).readUInt32BE(0)) {
    const page = pageAt(trunk);
    const leaves = page.readUInt32BE(4);
    for (let place = 0; place < leaves; place++) pageAt(page.readUInt32BE(8 + 4 * place)).fill(0);
    page.fill(0, 8 + 4 * leaves);
  }
}
