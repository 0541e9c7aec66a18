// Saving the reader's work as a label file, and opening one to continue.

import { h } from "./dom.js";
import { ask, notify } from "./messages.js";
import { signIn } from "./reader.js";
import { asFields, fieldsOf, isBlind, listed, write } from "./records.js";
import { call, report } from "./server.js";
import { state } from "./state.js";
import { counted, folded, timestamp } from "./words.js";

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export async function saveLabels() {
  if (!state.reader) return;
  const reader = state.reader.name;
  const images = listed().map((record) => ({
    ...record.image,
    sha256: record.id,
    status: record.status,
    mirrored: record.mirrored,
    changed: record.changed,
    seen: fieldsOf(record, "seen").map(([model]) => model),
    marks: Object.fromEntries(fieldsOf(record, "mark")),
  }));
  try {
    const labels = await call("page/labels", { reader, blind: isBlind(), images });
    const name = `${reader.replace(/[^\p{L}\p{M}\p{N}]+/gu, "-")}-${timestamp()}.json`;
    download(new Blob([JSON.stringify(labels)], { type: "application/json" }), name);
    const open = images.filter(({ status }) => !status).length;
    const rest = open ? ` The other ${open} will not count as read until you finish them.` : "";
    notify(
      "labels",
      `Downloaded ${name}, with ${counted(images.length - open, "finished image")}.${rest}`,
    );
  } catch (error) {
    report(error, saveLabels);
  }
}

/** Where this browser and the file both hold a review of an image, the later one stands. */
export async function openLabels(file) {
  let review;
  try {
    review = await call("page/review", file);
  } catch (error) {
    return report(error, () => openLabels(file));
  }
  if (!state.reader) await signIn(review.reader, review.blind);
  if (state.reader.key !== folded(review.reader)) {
    return notify(
      "labels",
      `${file.name} holds the marks of ${review.reader}. Leave your own review before you open it.`,
    );
  }
  const rival = review.images.filter(
    ({ sha256, changed }) => state.records.get(sha256)?.changed < changed,
  );
  const explanation = h(
    "p",
    {},
    `For ${counted(rival.length, "image")}, the file has later work than this browser, and will replace it.`,
  );
  if (rival.length && !(await ask("Replace your marks?", explanation, { replace: "Replace them" })))
    return;
  let kept = 0;
  for (const { sha256, name, width, height, seen, marks, ...fields } of review.images) {
    const own = state.records.get(sha256) ?? {};
    const always = {
      image: own.image ?? { name, width, height },
      ...asFields(
        "seen",
        seen.map((model) => [model, true]),
      ),
    };
    const outdated = own.changed > fields.changed;
    const unmarked = fieldsOf(own, "mark").map(([id]) => [id, null]);
    write(
      sha256,
      outdated
        ? always
        : { ...always, ...fields, ...asFields("mark", [...unmarked, ...Object.entries(marks)]) },
    );
    kept += outdated;
  }
  const absent = listed().filter((record) => !record.content).length;
  const sentences = [
    `Opened the review of ${counted(review.images.length, "image")}.`,
    kept && `For ${kept}, this browser has later work, which was kept.`,
    absent &&
      `A label file holds no pictures: open ${counted(absent, "image file")} again to see the marks.`,
  ];
  notify("labels", sentences.filter(Boolean).join(" "));
}
