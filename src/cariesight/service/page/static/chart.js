// The tooth chart. It lies as the picture does, and says which teeth were seen, never which are missing.

import { button, byId, h, render, select } from "./dom.js";
import { chooseTooth } from "./editing.js";
import { numberIn, resultOf, standing, teethOf, toothName, written } from "./findings.js";
import { ARROWS } from "./keys.js";
import { session, state, update } from "./state.js";
import { penStyle } from "./viewer.js";

// Upper teeth, roots up, in a box of 30 by 46.
const INCISOR =
  "M15 3c-3 0-4 13-5 23-1 5-2 10-2 15q0 2 2 2h10q2 0 2-2c0-5-1-10-2-15C19 16 18 3 15 3z";
const CANINE = "M15 1c-3 0-4 14-5 25-1 4-3 8-2 12l7 6 7-6c1-4-1-8-2-12C19 15 18 1 15 1z";
const PREMOLAR =
  "M15 5c-3 0-5 12-5.5 21-2 4-4 9-2 14q3 5 7.5 2 4.5 3 7.5-2c2-5 0-10-2-14C20 17 18 5 15 5z";
const MOLAR =
  "M8 7C5 7 4 18 5.5 26 2 30 1 36 3 40q2 5 7 2 5 2 10 0 5 3 7-2c2-4 1-10-2.5-14C26 18 25 7 22 7c-3 0-3 14-7 14S11 7 8 7z";
const SHAPES = [INCISOR, INCISOR, CANINE, PREMOLAR, PREMOLAR, MOLAR, MOLAR, MOLAR];
const MOST_FINDERS = 8;
const SIGNS = { seen: "seen", unseen: "not seen", uncertain: "number uncertain" };

export function drawChart(record, findings) {
  const chart = record?.content?.chart;
  const result = record && resultOf(record);
  const expected = result?.kind === "panoramic" && result.status === "analysed";
  const nothing =
    expected && h("p.muted", {}, "No teeth were numbered in this image, so there is no chart.");
  const numbered = chart && Object.keys(chart.signs).length > 0;
  const marks = standing(findings);
  render(
    byId("chart"),
    numbered && [arches(record, marks), legend(chart, marks)],
    chart ? omissions(record, numbered ? marks : []) : nothing,
  );
}

const glyph = (d) => h("svg", { viewBox: "0 0 30 46", "aria-hidden": true }, h("path", { d }));
const isBeside = ({ near, pen }) => near.length > 0 && !pen.dashed;

function arches(record, marks) {
  const rows = state.about.arches.map((arch) => (record.mirrored ? arch.toReversed() : arch));
  const stop = rows.flat().includes(state.tooth) ? state.tooth : rows[0][0];
  const cells = rows.map((row, lower) =>
    row.map((number) => cell(record, number, marks, { lower, stop })),
  );
  const [left, right] = [...(record.mirrored ? "LR" : "RL")].map((letter) =>
    h("b", { "aria-hidden": true }, letter),
  );
  return h("div.arches", {}, left, h("div.cells", { onkeydown: move }, cells), right);
}

function cell(record, number, marks, { lower, stop }) {
  const sign = record.content.chart.signs[numberIn(record, number)];
  const own = marks.filter(({ tooth }) => tooth === number);
  const beside = marks.filter((mark) => isBeside(mark) && mark.near.includes(number));
  const [lesion, context] = [false, true].map((dashed) =>
    own.find(({ pen }) => pen.dashed === dashed),
  );
  const flag = (mark, sort, text) =>
    mark && h("span.flag", { class: sort, style: penStyle(mark.pen) }, text);
  const flags = [
    flag(lesion, "", "!") ?? flag(beside[0], "beside"),
    flag(context, "context"),
    sign === "uncertain" && "?",
  ];
  const words = [
    `Tooth ${written(number)}`,
    toothName(number),
    SIGNS[sign],
    ...own.map((mark) => `${mark.name} ${mark.number}`),
    ...beside.map((mark) => `${mark.name} ${mark.number} on or beside it`),
  ].join(", ");
  const content = [
    glyph(SHAPES[number[1] - 1]),
    h("span.flags", {}, flags),
    h("span.number", {}, written(number).replace("#", "")),
  ];
  return button(content, () => chooseTooth(number), {
    class: `cell${lower ? " lower" : ""}${sign === "seen" ? "" : " not-seen"}`,
    tabindex: number === stop ? 0 : -1,
    title: words,
    "aria-label": words,
    "aria-pressed": number === state.tooth,
  });
}

function legend({ signs }, marks) {
  const setNotation = (notation) => {
    session.set("notation", notation);
    update({ notation });
  };
  return h(
    "div.row.legend",
    {},
    h("span", {}, glyph(MOLAR), "Seen"),
    h("span.not-seen", {}, glyph(MOLAR), "Not seen, but may be there"),
    Object.values(signs).includes("uncertain") &&
      h("span", {}, h("b", {}, "?"), "Number uncertain"),
    h("span", {}, h("span.flag", { "aria-hidden": true }, "!"), "Mark to examine"),
    marks.some(isBeside) && h("span", {}, h("span.flag.beside"), "On or beside it"),
    h("span", {}, h("span.flag.context"), "Restoration or the like"),
    select("Numbering", state.notation, Object.entries(state.about.notations), setNotation),
  );
}

function omissions(record, marks) {
  const loose = marks.filter((mark) => !mark.tooth && !isBeside(mark)).map(({ number }) => number);
  const unnumbered = teethOf(record).filter(({ number }) => !number);
  const finder = ({ id }, index) =>
    button("?", () => chooseTooth(id), {
      class: "small screen",
      "aria-label": `Unnumbered tooth ${index + 1}`,
      "aria-pressed": id === state.tooth,
    });
  return h(
    "div.row.muted",
    {},
    loose.length > 0 &&
      h(
        "p",
        {},
        `Not on a numbered tooth, so not in the chart: ${loose.length === 1 ? "mark" : "marks"} ${loose.join(", ")}.`,
      ),
    record.content.chart.omissions.map((sentence) => h("p", {}, sentence)),
    unnumbered.length <= MOST_FINDERS && unnumbered.map(finder),
  );
}

function move(event) {
  if (!(event.key in ARROWS)) return;
  event.preventDefault();
  const cells = [...event.currentTarget.children];
  const [across, down] = ARROWS[event.key];
  cells[cells.indexOf(event.target) + across + (down * cells.length) / 2]?.focus();
}
