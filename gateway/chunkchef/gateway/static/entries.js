// A job's result regrouped for people: an entry per file, with its answers, its problems and what to check.

const problem = (tone, lead) => (text) => ({ tone, text: lead + text });

function readingProblems(reading) {
  const isSkipped = reading.status === "JOB_OCR_STATUS_SKIPPED";
  const pageErrors = reading.pages.filter(({ error }) => error && !reading.error.includes(error));
  return [
    ...(isSkipped ? [problem("busy", "")(reading.error || "This file was skipped.")] : []),
    ...(reading.error && !isSkipped ? [problem("bad", "")(reading.error)] : []),
    ...pageErrors.map(({ number, error }) => problem("bad", `Page ${number}: `)(error)),
    ...reading.warnings.map(problem("warn", "")),
  ];
}

function answerProblems(row, label) {
  const lead = label && `${label}: `;
  const parts = (row.incompleteChunks ?? []).map(({ chunkIndex }) => chunkIndex + 1);
  const missing = parts.length ? `it lacks part ${parts.join(", ")}` : "a page or part could not be used";
  return [
    ...(row.error ? [problem("bad", lead)(row.error)] : []),
    ...(row.mergeIncomplete ? [problem("bad", lead)(`The merged answer is incomplete: ${missing}.`)] : []),
    ...row.schemaErrors.map(problem("bad", `${lead}The answer breaks the schema: `)),
    ...(row.warnings ?? []).map(problem("warn", lead)),
  ];
}

function findingsOf(row) {
  const { citations = [], uncitedRows = [] } = row.evidence ?? {};
  const notFound = citations.filter(({ match }) => match === "EVIDENCE_MATCH_NOT_FOUND");
  const disagreements = row.disagreements ?? row.consensus?.disagreements ?? [];
  const votes = ({ value, runs, included }) => `${value} (${runs}×${included ? ", kept" : ""})`;
  const origins = ({ value, chunkIndex }) => `${value} (part ${chunkIndex + 1})`;
  return [
    ...notFound.map(({ field }) => ({ kind: "Not found", tone: "bad", field })),
    ...uncitedRows.map((place) => ({ kind: "Skipped row", tone: "bad", place, text: place.text })),
    ...(row.conflicts ?? []).map(({ field, values }) => ({
      kind: "Conflict",
      tone: "warn",
      field,
      text: values.map(origins).join(" · "),
    })),
    ...disagreements.map(({ field, variants }) => ({
      kind: "Disagreement",
      tone: "warn",
      field,
      text: variants.map(votes).join(" · "),
    })),
  ];
}

export function entriesOf({ ocr, llm, merged }) {
  const hasManyPrompts = [...llm, ...merged].some(({ promptIndex }) => promptIndex > 0);
  const labelOf = (row) =>
    [
      hasManyPrompts && `Prompt ${row.promptIndex + 1}`,
      row.chunkTotal > 1 && `Part ${row.chunkIndex + 1} of ${row.chunkTotal}`,
    ]
      .filter(Boolean)
      .join(", ");
  const [chunkRows, mergedRows] = [llm, merged].map((rows) => Map.groupBy(rows, ({ file }) => file));

  function entry(file, name, reading) {
    const [chunks, wholes] = [chunkRows.get(file) ?? [], mergedRows.get(file) ?? []];
    const answers = (wholes.length ? wholes : chunks)
      .filter((row) => row.content)
      .map((row) => ({
        label: labelOf(row),
        content: row.mergedJson || row.content,
        // Answers that could not be merged follow the merged JSON in `content`.
        unmerged:
          row.mergedJson && row.content.startsWith(row.mergedJson)
            ? row.content.slice(row.mergedJson.length).trim()
            : "",
        citations: row.evidence?.citations ?? [],
        findings: findingsOf(row),
      }));
    const found = [
      ...(reading ? readingProblems(reading) : []),
      ...[...chunks, ...wholes].flatMap((row) => answerProblems(row, labelOf(row))),
    ];
    const problems = [...new Map(found.map((each) => [each.text, each])).values()];
    return { file, name, reading, answers, problems };
  }

  const files = ocr.map((reading) => entry(reading.file, reading.name || reading.file, reading));
  return mergedRows.has("") ? [entry("", "All files, merged"), ...files] : files;
}

export const errorsOf = (entry) => entry.problems.filter(({ tone }) => tone === "bad");
export const findingCount = (entry) => entry.answers.reduce((sum, { findings }) => sum + findings.length, 0);
