// What there is to show of an image: the model's suggestions merged with the reader's marks.
// Every view takes suggestions from here, so that blind mode has one door to keep shut.

import { asFields, current, fieldsOf, isBlind, write } from "./records.js";
import { call } from "./server.js";
import { state, update } from "./state.js";
import { capitalised } from "./words.js";

const OWN_PEN = { colour: "#ffffff", ink: "black", dashed: false };
const places = new Map();

export const resultOf = (record) => record.content?.result;

/** The model's suggestions and its words for them, if any may be shown. Asking counts as seeing. */
export function opinionOf(record) {
  const opinion = record.content?.opinion;
  if (!opinion || isBlind()) return null;
  const unseen = opinion.models.filter((model) => !record[`seen ${model}`]);
  if (unseen.length)
    write(
      record.id,
      asFields(
        "seen",
        unseen.map((model) => [model, true]),
      ),
    );
  return opinion;
}

/** Each finding's `decision` is undecided, accepted, dismissed or drawn. */
export function findingsOf(record = current()) {
  const marks = new Map(fieldsOf(record, "mark").sort(([one], [other]) => (one < other ? -1 : 1)));
  const findings = [];
  for (const suggestion of opinionOf(record)?.suggestions ?? []) {
    const mark = marks.get(suggestion.id);
    marks.delete(suggestion.id);
    if (!mark && suggestion.level > state.level) continue;
    const decision = !mark ? "undecided" : mark.dismissed ? "dismissed" : "accepted";
    const moved = mark && String(mark.box) !== String(suggestion.box);
    findings.push({
      ...suggestion,
      ...mark,
      decision,
      ...(moved && { outline: null, place: placeOf(record, mark.box) }),
    });
  }
  for (const [id, mark] of marks) {
    if (!mark.dismissed)
      findings.push({ id, ...mark, decision: "drawn", place: placeOf(record, mark.box) });
  }
  return findings.map((finding, index) => described(finding, index + 1, record));
}

export const standing = (findings) =>
  findings.filter((finding) => finding.decision !== "dismissed");
export const selectedFinding = () =>
  current() && findingsOf().find((finding) => finding.id === state.selected);

/** The teeth that were seen, numbered as the mirrored switch says. */
export const teethOf = (record) =>
  (resultOf(record)?.teeth ?? []).map(({ number, box }, index) => ({
    id: numberIn(record, number) ?? `unnumbered ${index}`,
    number: numberIn(record, number),
    box,
    lower: record.content.chart.lower?.[index],
  }));

export const written = (number) => state.about.teeth[number]?.written[state.notation] ?? number;
export const toothName = (number) => state.about.teeth[number]?.name;

export const numberIn = (record, number) =>
  (record.mirrored && state.about.teeth[number]?.mirrored) || number;

function described(finding, number, record) {
  const tooth = numberIn(record, finding.place?.tooth);
  const name = capitalised(
    record.content?.names.find(([label]) => label === finding.label)?.[1] ?? finding.label,
  );
  const where = finding.place?.words[state.notation][record.mirrored ? 1 : 0];
  const pen = state.about.classes.find(({ label }) => label === finding.label) ?? OWN_PEN;
  const box = state.draft?.id === finding.id ? state.draft.box : finding.box;
  const near = finding.place?.near.map((each) => numberIn(record, each)) ?? [];
  return { ...finding, box, number, tooth, near, name, where, pen };
}

/** The server places a reader's box as it does the model's. Until it has, the box has no place. */
function placeOf(record, box) {
  const key = `${record.id} ${record.content?.received} ${box}`;
  if (!places.has(key) && record.content?.picture) {
    places.set(key, null);
    call("page/place", { result: resultOf(record), box }).then(
      (place) => {
        places.set(key, place);
        update();
      },
      () => setTimeout(() => places.delete(key), 5000),
    );
  }
  return places.get(key);
}
