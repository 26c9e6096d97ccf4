// An answer that is being corrected. A change shows at once and is saved in the background, one at a time.
// It sends `values` when values or findings have changed, and `shape` when all must be drawn again.

import { answerPath, call } from "../api.js";
import { guardTab, toast } from "../ui/dialogs.js";
import { sentence } from "../ui/words.js";
import { isAmong, moved, movesRows } from "./rebase.js";
import { applyChange, labelOf, parseJson, recordOf, stepsOf, valueAt } from "./values.js";

const ABORTED = 409;
const ROWS_CHANGED = "Someone else has changed the rows there.";
const busy = new Set();
guardTab(() => busy.size > 0);

export const loadAnswer = (id, signal) =>
  call(answerPath(id), { query: { omitCitations: true, withRecords: true }, signal });

export class OpenAnswer extends EventTarget {
  // Changes that the server did not take, each with its `fault`, and with `canRepeat` if trying again may help.
  // One `isAdrift` if its path may by now lead to another record.
  unsaved = [];
  // Rows have moved, and the findings' paths do not show it until that is saved.
  areFindingsStale = false;
  #waiting = [];
  #undoing = [];
  #saving = Promise.resolve();
  #citations;

  constructor(answer, signal) {
    super();
    this.signal = signal;
    this.#adopt(answer);
  }

  get isSaving() {
    return this.#waiting.length > 0;
  }

  get canUndo() {
    return this.#undoing.length > 0;
  }

  #adopt(answer) {
    this.answer = answer;
    this.value = answer.isJson ? parseJson(answer.content) : answer.content;
    this.#citations = undefined;
    this.#undoing = [];
  }

  #tell(what) {
    this.dispatchEvent(new Event(what));
  }

  #jsonAt(field) {
    return JSON.stringify(valueAt(this.value, stepsOf(field)));
  }

  // By field. They are many times the answer's size, so it is shown without waiting for them.
  citations() {
    const load = async () => {
      await this.saved();
      const { citations } = await call(answerPath(this.answer.id), { signal: this.signal });
      return new Map(citations.map((citation) => [citation.field, citation]));
    };
    return (this.#citations ??= load().catch((error) => {
      this.#citations = undefined;
      throw error;
    }));
  }

  async saved() {
    while (this.isSaving) await this.#saving;
  }

  change(change) {
    const { field } = change;
    const before = this.#jsonAt(field);
    // The API has no way to take a confirmation back.
    if (before !== undefined && change.value === before) this.#undoing = [];
    else if (change.insert !== undefined || before === undefined) this.#undoing.push({ field, remove: true });
    else this.#undoing.push(change.remove ? { field, insert: before } : { field, value: before });
    const isRetyped = (other) =>
      other.field === field && !other.isAdrift && !movesRows(other) && !movesRows(change);
    this.unsaved = this.unsaved.filter((other) => other !== change && !isRetyped(other));
    this.#make(change);
  }

  undo() {
    const change = this.#undoing.pop();
    if (change) this.#make(change);
    return change;
  }

  discard(change) {
    this.unsaved = this.unsaved.filter((other) => other !== change);
    this.#tell("values");
  }

  #make({ field, value, insert, remove }) {
    const change = { field, value, insert, remove, before: this.#jsonAt(field) };
    applyChange(this, change);
    if (movesRows(change)) {
      this.areFindingsStale = true;
      this.#citations = undefined;
      this.#setAdrift();
    }
    if (this.#waiting.push(change) === 1) this.#saving = this.#saveAll();
    const isWhole = !field || [value, change.before].some((json) => /^[[{]/.test(json ?? ""));
    this.#tell(movesRows(change) || isWhole ? "shape" : "values");
  }

  #setAdrift(changes = this.unsaved) {
    for (const change of changes) change.isAdrift ||= Boolean(recordOf(stepsOf(change.field)));
  }

  #post(action, json) {
    const { id, etag } = this.answer;
    return call(answerPath(id, action), { method: "POST", json: { ...json, etag, omitCitations: true } });
  }

  async #saveAll() {
    busy.add(this);
    while (this.isSaving) {
      const { before: _, ...change } = this.#waiting[0];
      try {
        const wasJson = this.answer.isJson;
        this.answer = await this.#post("/correct", { changes: [change] });
        this.#waiting.shift();
        if (this.answer.isJson !== wasJson || !wasJson) this.#startOver(this.answer, this.#waiting);
      } catch (error) {
        await this.#recover(error);
      }
    }
    busy.delete(this);
    this.areFindingsStale = false;
    this.#tell("values");
    if (this.signal.aborted && this.unsaved.length)
      for (const { field, fault } of this.unsaved)
        toast("bad", `Not saved in ${this.answer.name}: ${labelOf(stepsOf(field))}. ${fault}`);
  }

  async #recover(error) {
    const fresh = error.status === ABORTED && (await loadAnswer(this.answer.id).catch(() => {}));
    const mine = this.#waiting;
    if (fresh && fresh.etag !== this.answer.etag) {
      const theirs = fresh.corrections.slice(this.answer.corrections.length);
      this.#setAdrift(this.unsaved.filter((change) => moved(change, theirs, [])?.field !== change.field));
      const placed = mine
        .filter((change) => !isAmong(theirs, change))
        .map((change) => moved(change, theirs, mine) ?? { ...change, isAdrift: true });
      return this.#startOver(fresh, placed);
    }
    // The paths of the changes behind one that moves rows count on it.
    const failed = movesRows(mine[0]) ? mine : [mine[0]];
    const fault = sentence(error.message.replace(/^changes(\[0\][\w.]*)?: /, ""));
    this.#setAdrift(failed.slice(1));
    this.unsaved.push(...failed.map((change) => ({ ...change, fault, canRepeat: error.status !== 400 })));
    this.#startOver(this.answer, mine.slice(failed.length));
  }

  // Shows the server's answer with those of `changes` that still meet the value they were made on.
  #startOver(answer, changes) {
    this.#adopt(answer);
    let isMoveMissing = false;
    this.#waiting = changes.filter((change) => {
      const now = this.#jsonAt(change.field);
      const isAdrift = change.isAdrift || (isMoveMissing && Boolean(recordOf(stepsOf(change.field))));
      if (isAdrift || !(change.insert !== undefined || now === change.before || now === change.value)) {
        const fault = isAdrift ? ROWS_CHANGED : "Someone else has changed it meanwhile.";
        this.unsaved.push({ ...change, fault, canRepeat: true, isAdrift });
        isMoveMissing ||= movesRows(change);
        return false;
      }
      applyChange(this, change);
      if (movesRows(change)) this.#setAdrift();
      return true;
    });
    this.#tell("shape");
  }

  // Nobody may approve what they have not seen, so this is not sent again after a change by someone else.
  async approve() {
    await this.saved();
    if (this.unsaved.length) throw new Error("A change is not saved. Repeat or discard it first.");
    try {
      this.answer = await this.#post("/approve");
      this.#tell("values");
    } catch (error) {
      if (error.status !== ABORTED) throw error;
      this.#startOver(await loadAnswer(this.answer.id), []);
      throw new Error("Someone else has changed this answer. Look at it again before you approve it.");
    }
  }
}
