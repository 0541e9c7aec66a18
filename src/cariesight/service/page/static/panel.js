// Beside the picture: what became of the image, its findings, and how far to trust them.

import { openCamera } from "./camera.js";
import { findingList } from "./cards.js";
import { button, byId, h, render, slider, toggle } from "./dom.js";
import { addBox } from "./editing.js";
import { opinionOf, resultOf } from "./findings.js";
import { download } from "./label-file.js";
import { fieldsOf } from "./records.js";
import * as review from "./review.js";
import { state, update } from "./state.js";
import { analyseAs, hasFile, retry } from "./uploads.js";
import { counted } from "./words.js";

let subject = null;

export function drawPanel(entry, findings) {
  // The outcome is at the top, and must be in sight whenever it is another one.
  const now = String([entry?.id, entry?.status, state.presenting]);
  if (now !== subject) byId("panel").scrollTop = 0;
  subject = now;
  render(byId("panel"), entry && (entry.file ? pending(entry) : sections(entry, findings)));
}

const verdict = (sort, title, ...rest) =>
  h("section.verdict", { key: "verdict", class: sort, role: "status" }, h("h2", {}, title), rest);

const notAnalysed = (reason, ...rest) =>
  verdict(
    "warning",
    "Not analysed",
    h("p", {}, h("b", {}, "This says nothing about caries. "), reason),
    rest,
  );

function pending(upload) {
  if (upload.failure)
    return notAnalysed(
      upload.failure,
      button("Try again", () => retry(upload)),
    );
  return verdict(
    "neutral",
    upload.sending ? "Analysing…" : "Not analysed yet",
    upload.sending && h("progress", { "aria-label": "Analysing" }),
  );
}

function sections(record, findings) {
  const opinion = opinionOf(record);
  const level = opinion?.levels.find((each) => each.level === state.level);
  const original = record.content?.original;
  return [
    // Once a reader has finished, their word comes before the model's.
    record.status && reading(record, findings),
    outcome(record, opinion, level),
    state.reader && !record.status && reading(record, findings),
    opinion && sensitivity(opinion.levels, level),
    original &&
      button("Save this photo", () => download(original, record.image.name), {
        key: "photo",
        class: "screen",
      }),
    record.content?.picture && findingList(record, findings),
    opinion && trust(opinion),
    state.reader && !state.presenting && toolbar(record),
  ];
}

function outcome(record, opinion, level) {
  const result = resultOf(record);
  if (!result)
    return verdict(
      "neutral",
      "Picture needed",
      h("p", {}, `Open ${record.image.name} again. It is recognised by its content.`),
    );
  if (result.status !== "analysed") {
    // On a phone, what was not recognised at all was most likely meant as a mouth photo.
    const style = { photo: "primary screen", other: "primary screen narrow" }[result.kind];
    const retake = style && button("Take another photo", openCamera, { class: style });
    const markable = record.content.picture && result.kind !== "photo" && !state.reader;
    return notAnalysed(
      result.reason,
      retake,
      !state.presenting && overrulings(record),
      markable && h("p.screen", {}, "You can still mark it yourself, in a review."),
    );
  }
  if (!level)
    return verdict(
      "neutral",
      "Blind mode",
      h("p", {}, "The model's suggestions are hidden, whether it has any or not."),
    );
  const title = state.reader
    ? [h("span.muted.source", {}, "The model "), level.summary]
    : level.summary;
  const assumption = opinion.assumption && h("p.caution", {}, opinion.assumption);
  return verdict(record.status && "neutral", title, h("p", {}, level.advice), assumption);
}

function overrulings(record) {
  const kinds = Object.entries(record.content.assumable ?? {});
  if (kinds.length && !hasFile(record))
    return h("p.screen", {}, "To have it analysed anyway, open its file again.");
  return kinds.map(([kind, name]) =>
    button(`Analyse anyway: ${name}`, () => analyseAs(record, kind), { class: "screen" }),
  );
}

function sensitivity(levels, { level, name, caution }) {
  const range = { min: levels[0].level, max: levels.at(-1).level, "aria-valuetext": name };
  return h(
    "section.sensitivity",
    { key: "sensitivity" },
    slider("Sensitivity", level, (chosen) => update({ level: chosen }), range),
    h(
      "p.ends.muted",
      { "aria-hidden": true },
      h("span", {}, "Fewer marks"),
      h("span", { class: level === 0 && "own" }, "Model's own"),
      h("span", {}, "More marks"),
    ),
    caution && h("p.caution", {}, caution),
  );
}

function reading(record, findings) {
  const having = (...decisions) => findings.filter(({ decision }) => decisions.includes(decision));
  const labels = having("accepted", "drawn").map(({ label }) => label);
  const marks = [...new Set(labels)].map((label) =>
    counted(labels.filter((each) => each === label).length, `${label} mark`),
  );
  const others = ["dismissed", "undecided"].map(
    (decision) => having(decision).length && `${having(decision).length} ${decision}. `,
  );
  const source = `Review by ${state.reader.name}, ${record.status ? "finished" : "not finished"} `;
  const words =
    record.status === "unreadable"
      ? "This image is unreadable."
      : `${marks.join(", ") || "No marks"}.`;
  const seen =
    fieldsOf(record, "seen").length > 0
      ? "The model's suggestions were seen."
      : "No suggestions were seen.";
  return h(
    "section.reading",
    { key: "reading", class: record.status && "verdict" },
    h("h2", {}, h("span.muted.source", {}, source), words),
    h("p.muted", {}, others, seen),
  );
}

function toolbar(record) {
  // A click that comes from a key has no pointer to draw with.
  const add = (event) => (event.detail ? update({ drawing: !state.drawing }) : addBox());
  const finish = (text, status, props) =>
    toggle(text, record.status === status, () => review.finish(status), props);
  return h(
    "div.toolbar.screen",
    { key: "toolbar", role: "group", "aria-label": "Review" },
    toggle("Add a mark", state.drawing, add, { disabled: !review.canMark() }),
    button("Undo", review.undo, { "aria-disabled": !review.canUndo() }),
    finish("Unreadable", "unreadable"),
    finish("Done", "done", { class: "primary", disabled: !review.canMark() }),
  );
}

function trust({ cautions, accuracy, models }) {
  return h(
    "section.trust",
    { key: "trust" },
    h("h3", {}, "How far to trust this"),
    cautions.map((text) => h("p.caution", {}, text)),
    accuracy.map((text) => h("p", {}, text)),
    h("p", {}, `Models: ${models.join(", ")}. Made by cariesight ${state.about.version}.`),
  );
}
