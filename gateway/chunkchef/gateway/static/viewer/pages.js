// Loads the pictures and rows of a job's pages, and keeps the last few.

import { call, jobPath, send } from "../api.js";
import { h } from "../ui/dom.js";

export const ROWS_PER_VIEW = 200;
const KEPT = 6;
const [NO_PICTURES, NO_ROWS] = [400, 404];

export const rowsIn = ({ blocks }) =>
  blocks.flatMap(({ header, rows }) => (header ? [header, ...rows] : rows));

export function pageSource(jobId, signal) {
  const kept = new Map();
  const withoutPictures = new Set();
  let lastRows;

  function keeping(key, load) {
    if (!kept.has(key)) kept.set(key, load());
    if (kept.size > KEPT) kept.delete(kept.keys().next().value);
    const loading = kept.get(key);
    loading.catch(() => kept.delete(key));
    return loading;
  }

  async function loadPicture(file, page) {
    try {
      const response = await send(jobPath(jobId, "/page"), { query: { file, page }, signal });
      const image = h("img", { src: URL.createObjectURL(await response.blob()), alt: `Page ${page}` });
      await image.decode().finally(() => URL.revokeObjectURL(image.src));
      return image;
    } catch (error) {
      if (error.status !== NO_PICTURES) throw error;
      withoutPictures.add(file);
    }
  }

  // Of a job that version 0.1.0 stored there is only the text, whose lines stand in for rows.
  async function loadLines({ file, firstRow = 0, rowLimit }) {
    const { ocr } = await keeping(file, () => call(jobPath(jobId, "/result"), { query: { file }, signal }));
    const [{ content, pages }] = ocr;
    const [lines, end] = [content.split("\n"), firstRow + rowLimit];
    const rows = lines.slice(firstRow, end).map((text, at) => ({ index: firstRow + at, cells: [{ text }] }));
    return {
      blocks: [{ rows }],
      pageCount: pages.length,
      rowCount: lines.length,
      nextRow: end < lines.length ? end : 0,
    };
  }

  const load = (query) =>
    keeping(JSON.stringify(query), () =>
      call(jobPath(jobId, "/blocks"), { query, signal }).catch((error) => {
        if (error.status !== NO_ROWS) throw error;
        return loadLines(query);
      }),
    );

  return {
    // Undefined for a format without pictures.
    picture: (file, page) =>
      withoutPictures.has(file) ? undefined : keeping(`${page} ${file}`, () => loadPicture(file, page)),
    // From `firstRow` on, or else those `around` a place in the text.
    async rows(file, page, { firstRow, around }) {
      const isAround = firstRow === undefined && around !== undefined;
      const holdsPlace = ({ rows }) =>
        rows.length > 0 && rows[0].span.start <= around && around < rows.at(-1).span.end;
      const isAtHand = lastRows?.file === file && lastRows.page === page && firstRow === undefined;
      if (isAtHand && (!isAround || lastRows.blocks.some(holdsPlace))) return lastRows;
      const where = isAround ? { around: String(around) } : { page, firstRow };
      return (lastRows = { ...(await load({ file, ...where, rowLimit: ROWS_PER_VIEW })), file });
    },
    pageCount: async (file) => (await load({ file, rowLimit: 1 })).pageCount,
    allRows: async (file, page) => rowsIn(await load({ file, page, rowLimit: 1000 })),
  };
}
