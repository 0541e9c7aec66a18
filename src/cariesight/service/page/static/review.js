// What a reader can do to the current image, each step of which can be undone.

import { h } from "./dom.js";
import { findingsOf } from "./findings.js";
import { announce, ask, textField } from "./messages.js";
import { asFields, current, fieldsOf, listed, write } from "./records.js";
import { state, update } from "./state.js";
import { counted, folded } from "./words.js";

const histories = new Map();

function undoSteps() {
  const key = `${state.current} ${state.reader?.key}`;
  if (!histories.has(key)) histories.set(key, []);
  return histories.get(key);
}

export const canMark = () =>
  Boolean(state.reader && !state.presenting && current()?.content?.picture);
export const canUndo = () => undoSteps().length > 0;

/** Changes of one `run`, such as the nudges of a box, are undone together. */
function change(fields, said, run) {
  const record = current();
  const before = Object.fromEntries(Object.keys(fields).map((field) => [field, record[field]]));
  if (!run || undoSteps().at(-1)?.run !== run) undoSteps().push({ before, run });
  write(record.id, { ...fields, changed: Date.now() });
  announce(said);
}

export function undo() {
  if (!canUndo()) return;
  write(state.current, { ...undoSteps().pop().before, changed: Date.now() });
  announce("Undone");
}

const asMark = ({ id, label, box }, changes) => ({ [`mark ${id}`]: { label, box, ...changes } });
const forget = (finding, said) => change({ [`mark ${finding.id}`]: null }, said);

/** A second time takes the decision back, as it does in `dismiss`. */
export function accept(finding) {
  if (finding.decision === "accepted") forget(finding, `${finding.number} is undecided`);
  else if (finding.decision !== "drawn") change(asMark(finding), `${finding.number} accepted`);
}

export function dismiss(finding) {
  if (finding.decision === "drawn") forget(finding, `${finding.number} deleted`);
  else if (finding.decision === "dismissed") forget(finding, `${finding.number} is undecided`);
  else change(asMark(finding, { dismissed: true }), `${finding.number} dismissed`);
}

export function reshape(finding, box, run) {
  const [x0, y0, x1, y1] = box.map(Math.round);
  change(asMark(finding, { box }), `${x1 - x0} by ${y1 - y0} pixels, at ${x0}, ${y0}`, run);
}

export function add(box) {
  // Ids sort by age, and differ between tabs.
  const id = `drawn ${Date.now()} ${Math.random().toString(36).slice(2, 8)}`;
  change(asMark({ id, label: state.label, box }), `Added a ${state.label} mark`);
  state.hidden.delete(state.label);
  update({ selected: id, drawing: false });
}

/** The usual classes, then those that this reader made. */
export function labels() {
  const used = listed().flatMap((record) => fieldsOf(record, "mark").map(([, mark]) => mark.label));
  return [...new Set([...state.about.classes.map(({ label }) => label), ...used])];
}

/** Without a label, it asks for one. The next new mark gets the same. */
export async function relabel(finding, label) {
  if (!label) {
    const reply = await ask(
      "A class of your own",
      textField("Name of the class", "name", { maxlength: 100 }),
      { use: "Use it" },
    );
    if (!reply) return update();
    label = labels().find((known) => folded(known) === folded(reply.name)) ?? reply.name.trim();
  }
  change(asMark(finding, { label }), `${finding.number} is now ${label}`);
  state.hidden.delete(label);
  update({ label });
}

/** `status` is "done" or "unreadable". A second time opens the image again. */
export async function finish(status) {
  if (current().status === status) return change({ status: null }, "Open again");
  const id = state.current;
  const undecided =
    status === "done" ? findingsOf().filter(({ decision }) => decision === "undecided") : [];
  const fields = { status };
  if (undecided.length) {
    const explanation = h("p", {}, "Only what you accept or draw is saved as your marks.");
    const answers = { without: "Finish without them", accept: "Accept them and finish" };
    const reply = await ask(
      `${counted(undecided.length, "suggestion")} undecided`,
      explanation,
      answers,
    );
    if (!reply || id !== state.current) return;
    if (reply.answer === "accept")
      Object.assign(fields, ...undecided.map((finding) => asMark(finding)));
  }
  change(fields, `Marked as ${status}`);
}

/** Takes the picture and the marks out of this browser. That suggestions were seen stays on record. */
export async function remove() {
  const record = current();
  const marks = fieldsOf(record, "mark");
  if (marks.length || record.status) {
    const explanation = h(
      "p",
      {},
      `Your review of ${record.image.name} is removed with it, and cannot be brought back.`,
    );
    if (!(await ask("Remove this image?", explanation, { remove: "Remove" }))) return;
  }
  undoSteps().length = 0;
  const unmarked = asFields(
    "mark",
    marks.map(([id]) => [id, null]),
  );
  write(record.id, {
    image: null,
    content: null,
    mirrored: null,
    status: null,
    changed: null,
    ...unmarked,
  });
}
