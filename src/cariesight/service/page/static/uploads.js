// Files on their way to the server, one at a time. Each becomes a record once it is answered.

import { openLabels } from "./label-file.js";
import { announce, notify } from "./messages.js";
import { show, write } from "./records.js";
import { Outage, report, upload } from "./server.js";
import { state, update } from "./state.js";
import { byName } from "./words.js";

// What a folder of images holds besides. DICOM files go by any name, so nothing else is ruled out.
const NO_IMAGE = /\/(\.[^/]*|DICOMDIR|[^/]*\.(csv|db|html?|ini|jsonl?|pdf|txt|xml|ya?ml))$/i;
// The page keeps only a picture of an image, so another analysis needs its file.
const rejected = new Map();
let working = false;
let count = 0;

/** Takes { file, name }, where the name has the folders that the browser tells of. */
export async function open(files) {
  const wanted = files
    .filter(({ name }) => !NO_IMAGE.test(name))
    .sort((one, other) => byName(one.name, other.name));
  const isLabels = ({ name }) => /\.json$/i.test(name);
  if (!wanted.length) notify("refusal", "No image was found in that.");
  // First, since a label file may say that its reader is blind.
  for (const { file } of wanted.filter(isLabels)) await openLabels(file);
  send(wanted.filter((each) => !isLabels(each)));
}

export const hasFile = (record) => rejected.has(record.id);

/** Overrules a rejection. */
export const analyseAs = (record, assume) =>
  send([{ ...rejected.get(record.id), name: record.image.name, fields: { assume } }]);

function send(files) {
  const uploads = files.map((each) => ({ ...each, id: `upload ${count++}` }));
  if (!uploads.length) return;
  update({ uploads: [...state.uploads, ...uploads] });
  show(uploads[0].id);
  work();
}

export const chosen = (input) =>
  [...input.files].map((file) => ({ file, name: file.webkitRelativePath || file.name }));

export async function dropped({ items }) {
  const found = [...items]
    .filter(({ kind }) => kind === "file")
    .map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const files = found.map(([entry, file]) =>
    entry?.isDirectory ? filesIn(entry) : { file, name: file.name },
  );
  return (await Promise.all(files)).flat();
}

async function filesIn(entry) {
  if (entry.isFile)
    return [{ file: await new Promise(entry.file.bind(entry)), name: entry.fullPath.slice(1) }];
  const reader = entry.createReader();
  const files = [];
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length;) {
    for (const each of some) if (!each.name.startsWith(".")) files.push(...(await filesIn(each)));
  }
  return files;
}

export function retry(item) {
  item.failure = null;
  work();
}

export const discard = (item) =>
  update({ uploads: state.uploads.filter((other) => other !== item) });

const waiting = () => state.uploads.filter(({ failure }) => !failure);

async function work() {
  if (working) return;
  working = true;
  for (let item; (item = waiting().find(({ id }) => id === state.current) ?? waiting()[0]);) {
    item.sending = true;
    update();
    const outcome = await upload("page/open", item.file, item.fields).then(
      (reply) => keep(item, reply),
      (error) => error,
    );
    item.sending = false;
    if (outcome instanceof Outage) {
      report(outcome, work);
      break;
    }
    item.failure = outcome?.message;
  }
  working = false;
  update();
}

function keep(item, { sha256, picture, thumbnail, ...analysis }) {
  if (!state.uploads.includes(item)) return; // It was removed, or its reader left.
  const known = state.records.get(sha256)?.image?.name;
  const name = !known || item.name.endsWith(`/${known}`) ? item.name : known;
  if (!`/${name}`.endsWith(`/${item.name}`))
    notify("copy", `${item.name} is the same file as ${name}, and is listed under that name.`);
  write(sha256, { image: { name, width: analysis.result.width, height: analysis.result.height } });
  if (Object.keys(analysis.assumable).length)
    rejected.set(sha256, { file: item.file, taken: item.taken });
  const original = item.taken ? item.file : null;
  write(sha256, {
    content: {
      ...analysis,
      picture: asBlob(picture),
      thumbnail: asBlob(thumbnail),
      original,
      received: Date.now(),
    },
  });
  if (state.current === item.id) show(sha256);
  discard(item);
  if (!waiting().length) announce("All images are open");
}

const asBlob = (file) =>
  file &&
  new Blob([Uint8Array.from(atob(file.data), (letter) => letter.charCodeAt(0))], {
    type: file.type,
  });
