// The tooth chart. It lies as the picture does, and says which teeth were seen, never which are missing.

import { button, byId, h, render, select } from "./dom.js";
import { chooseTooth } from "./editing.js";
import { resultOf, standing, teethOf, toothName, written } from "./findings.js";
import { ARROWS } from "./keys.js";
import { session, state, update } from "./state.js";
import { penStyle } from "./viewer.js";
import { counted } from "./words.js";

// Upper teeth, roots up, in a box of 30 by 46.
const INCISOR =
  "M15 3c-3 0-4 13-5 23-1 5-2 10-2 15q0 2 2 2h10q2 0 2-2c0-5-1-10-2-15C19 16 18 3 15 3z";
const CANINE = "M15 1c-3 0-4 14-5 25-1 4-3 8-2 12l7 6 7-6c1-4-1-8-2-12C19 15 18 1 15 1z";
const PREMOLAR =
  "M15 5c-3 0-5 12-5.5 21-2 4-4 9-2 14q3 5 7.5 2 4.5 3 7.5-2c2-5 0-10-2-14C20 17 18 5 15 5z";
const MOLAR =
  "M8 7C5 7 4 18 5.5 26 2 30 1 36 3 40q2 5 7 2 5 2 10 0 5 3 7-2c2-4 1-10-2.5-14C26 18 25 7 22 7c-3 0-3 14-7 14S11 7 8 7z";
const SHAPES = [INCISOR, INCISOR, CANINE, PREMOLAR, PREMOLAR, MOLAR, MOLAR, MOLAR];

export function drawChart(record, findings) {
  const result = record && resultOf(record);
  const teeth = result ? teethOf(record) : [];
  const expected = result?.kind === "panoramic" && result.status === "analysed";
  const nothing =
    expected && h("p.muted", {}, "No teeth were numbered in this image, so there is no chart.");
  render(byId("chart"), teeth.length ? chart(record, teeth, standing(findings)) : nothing);
}

function chart(record, teeth, findings) {
  const seen = new Set(teeth.map(({ number }) => number));
  const unnumbered = teeth.filter(({ number }) => !number);
  const arches = state.about.arches.map((arch) => (record.mirrored ? arch.toReversed() : arch));
  const charted = arches.flat();
  const stop = charted.includes(state.tooth) ? state.tooth : charted[0];
  const cells = arches.map((arch, lower) =>
    arch.map((number) =>
      cell(number, {
        lower,
        seen: seen.has(number),
        stop,
        marks: findings.filter(({ tooth }) => tooth === number),
      }),
    ),
  );
  const uncharted = findings.filter(({ tooth }) => !charted.includes(tooth));
  const [left, right] = record.mirrored ? "LR" : "RL";
  const setNotation = (notation) => {
    session.set("notation", notation);
    update({ notation });
  };
  return [
    h(
      "div.arches",
      {},
      h("b", { "aria-hidden": true }, left),
      h("div.cells", { onkeydown: move }, cells),
      h("b", { "aria-hidden": true }, right),
    ),
    h(
      "div.row.legend",
      {},
      h("span", {}, glyph(MOLAR), "Seen"),
      h("span.not-seen", {}, glyph(MOLAR), "Not seen, though it may be there"),
      h("span", {}, h("span.flag"), "Mark to examine"),
      h("span", {}, h("span.flag.context"), "Restoration or the like"),
      select("Numbering", state.notation, Object.entries(state.about.notations), setNotation),
    ),
    (unnumbered.length > 0 || uncharted.length > 0) &&
      h(
        "div.row.muted",
        {},
        uncharted.length > 0 &&
          h(
            "p",
            {},
            `Not on a numbered tooth, so not in the chart: ${uncharted.length === 1 ? "mark" : "marks"} ${uncharted.map(({ number }) => number).join(", ")}.`,
          ),
        unnumbered.length > 0 &&
          h(
            "p",
            {},
            `${counted(unnumbered.length, "tooth", "teeth")} seen but not numbered, which may be among those not seen above.`,
          ),
        unnumbered.map(({ id }, index) =>
          button("?", () => chooseTooth(id), {
            class: "small screen",
            "aria-label": `Unnumbered tooth ${index + 1}`,
            "aria-pressed": id === state.tooth,
          }),
        ),
      ),
  ];
}

const glyph = (d) => h("svg", { viewBox: "0 0 30 46", "aria-hidden": true }, h("path", { d }));

function cell(number, { lower, seen, stop, marks }) {
  const flags = [false, true].map((dashed) => {
    const alike = marks.filter(({ pen }) => pen.dashed === dashed);
    return (
      alike.length > 0 &&
      h("span.flag", { class: dashed && "context", style: penStyle(alike[0].pen) }, !dashed && "!")
    );
  });
  const words = [
    `Tooth ${written(number)}`,
    toothName(number),
    seen ? "seen" : "not seen",
    ...marks.map((mark) => `${mark.name} ${mark.number}`),
  ].join(", ");
  const content = [
    glyph(SHAPES[number[1] - 1]),
    h("span.flags", {}, flags),
    h("span.number", {}, written(number).replace("#", "")),
  ];
  return button(content, () => chooseTooth(number), {
    class: `cell${lower ? " lower" : ""}${seen ? "" : " not-seen"}`,
    tabindex: number === stop ? 0 : -1,
    title: words,
    "aria-label": words,
    "aria-pressed": number === state.tooth,
  });
}

function move(event) {
  if (!(event.key in ARROWS)) return;
  event.preventDefault();
  const cells = [...event.currentTarget.children];
  const [across, down] = ARROWS[event.key];
  cells[cells.indexOf(event.target) + across + (down * cells.length) / 2]?.focus();
}
