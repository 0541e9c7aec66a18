// The reader's record of each image, kept alike in this tab, the browser's storage and other tabs.
//
// A record's id is the SHA-256 of the image's file. Its fields are `image` (name and size),
// `content` (picture and analysis), `mirrored`, `status`, `changed`, `mark <id>` and `seen <model>`.
// A guest's records stay in memory, but for what they have seen, which a reload must not forget.

import { notify, withdraw } from "./messages.js";
import { freshView, session, state, update } from "./state.js";
import * as storage from "./storage.js";
import { byName } from "./words.js";

export const SETTINGS = "settings";
const channel = new BroadcastChannel("cariesight");
const unsaved = new Map();

export const current = () => state.records.get(state.current);
export const isBlind = () => Boolean(state.records.get(SETTINGS)?.blind);
export const hasUnsaved = () => unsaved.size > 0;

export const listed = () =>
  [...state.records.values()]
    .filter((record) => record.image)
    .sort((one, other) => byName(one.image.name, other.image.name) || byName(one.id, other.id));

/** Pairs of a name and a value, for a record's fields of one sort: "mark" or "seen". */
export const fieldsOf = (record, sort) =>
  Object.entries(record)
    .filter(([field]) => field.startsWith(`${sort} `))
    .map(([field, value]) => [field.slice(sort.length + 1), value]);

export const asFields = (sort, pairs) =>
  Object.fromEntries(pairs.map(([name, value]) => [`${sort} ${name}`, value]));

export function show(id) {
  session.set("current", id);
  if (id !== state.current) update({ current: id, ...freshView() });
}

/** Sets fields of a record. Null deletes one. */
export function write(id, fields) {
  const rows = Object.entries(fields).map(([field, value]) => ({
    reader: state.reader?.key,
    id,
    field,
    value,
  }));
  apply(state.records, rows);
  update();
  if (!state.reader) {
    const lasting = rows.filter((row) => id === SETTINGS || row.field.startsWith("seen "));
    if (lasting.length) session.set("guest", [...(session.get("guest") ?? []), ...lasting]);
    return;
  }
  rows.forEach((row) => unsaved.set(keyOf(row), row));
  save(rows);
}

/** Makes this reader's records the tab's own. Null is a guest. `settle` runs before any is drawn. */
export async function switchTo(reader, settle) {
  const records = await fetchRecords(reader?.key).catch(() => {
    notify(
      "load",
      "This browser's storage could not be read, so earlier work is not shown, and blind mode is on in case it was.",
    );
    return apply(new Map(), [{ id: SETTINGS, field: "blind", value: true }]);
  });
  session.set("reader", reader);
  update({ reader, records, ...freshView() });
  settle?.();
}

/** Deletes this reader's records, or everybody's. Each tab that showed them starts afresh. */
export async function erase({ everybody }) {
  const erased = everybody ? [] : [state.reader.key];
  await storage.erase(...erased);
  channel.postMessage({ erased });
  restart();
}

channel.onmessage = async ({ data: { erased, reader, id } }) => {
  if (erased) {
    if (erased.every((key) => key === state.reader?.key)) restart();
  } else if (reader === state.reader?.key) {
    const records = await fetchRecords(reader, id);
    if (reader !== state.reader?.key) return;
    state.records.set(id, records.get(id) ?? { id });
    update();
  }
};

function restart() {
  unsaved.clear();
  for (const key of ["reader", "guest", "current"]) session.set(key, null);
  location.reload();
}

const keyOf = ({ reader, id, field }) => JSON.stringify([reader, id, field]);

function apply(records, rows) {
  for (const { id, field, value } of rows) {
    if (!records.has(id)) records.set(id, { id });
    if (value == null) delete records.get(id)[field];
    else records.get(id)[field] = value;
  }
  return records;
}

async function fetchRecords(reader, ...id) {
  if (!reader) return apply(new Map(), session.get("guest") ?? []);
  const stored = await storage.load(reader, ...id);
  const newer = [...unsaved.values()].filter(
    (row) => row.reader === reader && id.every((own) => own === row.id),
  );
  return apply(new Map(), [...stored, ...newer]);
}

async function save(rows) {
  try {
    await storage.save(rows);
  } catch {
    const text =
      "Your last changes are not saved in this browser: its storage is full or blocked. Save a label file before you reload or leave.";
    return notify("storage", text, { text: "Try again", run: saveAgain });
  }
  for (const row of rows) if (unsaved.get(keyOf(row)) === row) unsaved.delete(keyOf(row));
  channel.postMessage({ reader: rows[0].reader, id: rows[0].id });
  if (!hasUnsaved()) withdraw("storage");
}

// One by one, so that a picture that finds no room does not hold back the marks.
const saveAgain = () => unsaved.forEach((row) => save([row]));
