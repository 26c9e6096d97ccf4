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

function answerProblems(row, label, placeOf) {
  const lead = label && `${label}: `;
  const parts = (row.incompleteChunks ?? []).map(placeOf);
  const missing = parts.length ? `it lacks ${parts.join(", ")}` : "a page or part could not be used";
  return [
    ...(row.error ? [problem("bad", lead)(row.error)] : []),
    ...(row.mergeIncomplete ? [problem("bad", lead)(`The merged answer is incomplete: ${missing}.`)] : []),
    ...row.schemaErrors.map(problem("bad", `${lead}The answer breaks the schema: `)),
    ...(row.warnings ?? []).map(problem("warn", lead)),
  ];
}

function findingsOf(row, placeOf) {
  const { citations = [], uncitedRows = [] } = row.evidence ?? {};
  const notFound = citations.filter(({ match }) => match === "EVIDENCE_MATCH_NOT_FOUND");
  const disagreements = row.disagreements ?? row.consensus?.disagreements ?? [];
  const votes = ({ value, runs, included }) => `${value} (${runs}×${included ? ", kept" : ""})`;
  const origins = (origin) => `${origin.value} (${placeOf(origin)})`;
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
  const names = new Map(ocr.map(({ file, name }) => [file, name || file]));

  function entry(file, reading) {
    // An answer that is merged over the job has parts from many files.
    const placeOf = (chunk) => `${file ? "" : `${names.get(chunk.file)}, `}part ${chunk.chunkIndex + 1}`;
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
        findings: findingsOf(row, placeOf),
      }));
    const found = [
      ...(reading ? readingProblems(reading) : []),
      ...[...chunks, ...wholes].flatMap((row) => answerProblems(row, labelOf(row), placeOf)),
    ];
    const problems = [...new Map(found.map((each) => [each.text, each])).values()];
    return { file, name: names.get(file) ?? "All files, merged", reading, answers, problems };
  }

  const files = ocr.map((reading) => entry(reading.file, reading));
  return mergedRows.has("") ? [entry(""), ...files] : files;
}

export const errorsOf = (entry) => entry.problems.filter(({ tone }) => tone === "bad");
export const findingCount = (entry) => entry.answers.reduce((sum, { findings }) => sum + findings.length, 0);
