// The picture with its marks and teeth, and the controls for looking at it.

import { button, byId, checkbox, h, render, slider } from "./dom.js";
import { chosenBox } from "./editing.js";
import { opinionOf, resultOf, standing, teethOf, written } from "./findings.js";
import { urlOf } from "./pictures.js";
import { write } from "./records.js";
import { canMark } from "./review.js";
import { state, update } from "./state.js";
import { centreOn, fit, hold, zoomBy } from "./viewport.js";

const ZOOM_STEP = 1.5;
const BARE_TOOTH = { colour: "#ffffff66", ink: "black" };
// The positions in a box of the edges that each corner's handle moves.
const CORNERS = ["01", "21", "03", "23"];

export const penStyle = ({ colour, ink }) => ({ "--pen": colour, "--on-pen": ink });
export const tones = () => `brightness(${state.brightness}%) contrast(${state.contrast}%)`;

/** Where a box lies within a frame, as CSS. */
export function placed([x0, y0, x1, y1], [left, top, right, bottom]) {
  const [across, down] = [(right - left) / 100, (bottom - top) / 100];
  return {
    left: `${(x0 - left) / across}%`,
    top: `${(y0 - top) / down}%`,
    width: `${(x1 - x0) / across}%`,
    height: `${(y1 - y0) / down}%`,
  };
}

export const tag = ({ number, pen, decision }) =>
  h(
    "span.tag",
    { style: penStyle(pen), "aria-hidden": true },
    number,
    ["accepted", "drawn"].includes(decision) && "✓",
  );

/** One step in or out, towards what is chosen. */
export function zoom(steps) {
  zoomBy(ZOOM_STEP ** steps);
  if (chosenBox()) centreOn(chosenBox());
}

export function drawViewer(record, findings) {
  const visible = Boolean(record?.content?.picture);
  byId("viewer").classList.toggle("empty", !visible);
  byId("viewer").classList.toggle("drawing", state.drawing);
  if (visible) hold(record.id, [record.image.width, record.image.height]);
  render(byId("sheet"), visible && sheet(record, standing(findings)));
  render(
    byId("stamps"),
    visible ? stamps(record, findings) : h("p.placeholder", {}, "No picture to show"),
  );
  render(byId("tools"), visible && tools(record, findings));
}

/** Findings with an outline, and the teeth that the model only outlined. */
const outlined = (record, findings) => [
  ...(opinionOf(record)?.outlines ?? []).map((outline) => ({ outline, pen: BARE_TOOTH })),
  ...findings.filter(({ outline }) => outline),
];

function sheet(record, findings) {
  const frame = [0, 0, record.image.width, record.image.height];
  const path = ({ outline, pen }) =>
    h("path", { d: outline.map((points) => `M${points}Z`).join(""), style: penStyle(pen) });
  const outlines =
    state.outlines &&
    outlined(record, findings)
      .filter(({ label }) => !state.hidden.has(label))
      .map(path);
  return [
    h("img", {
      key: record.id,
      src: urlOf(record, "picture"),
      alt: record.content.title,
      draggable: "false",
      style: { filter: tones() },
    }),
    h(
      "svg.outlines",
      {
        key: "outlines",
        viewBox: frame.join(" "),
        preserveAspectRatio: "none",
        "aria-hidden": true,
      },
      outlines,
    ),
    teethOf(record).map((each, index) => tooth(each, index, frame)),
    findings.map((each) => mark(each, frame)),
    state.draft &&
      !state.draft.id &&
      h("div.mark.draft", { key: "draft", style: placed(state.draft.box, frame) }),
  ];
}

function tooth({ id, number, box, lower }, index, frame) {
  const classes = [
    id === state.tooth && !state.selected && "chosen",
    state.numbers && "numbered",
    lower && "lower",
  ];
  const props = {
    key: `tooth ${index}`,
    class: classes.filter(Boolean).join(" "),
    "data-tooth": id,
    "aria-hidden": true,
  };
  return h(
    "div.tooth",
    { ...props, style: placed(box, frame) },
    h("span", {}, number ? written(number) : "?"),
  );
}

function mark(finding, frame) {
  const { id, box, pen, number, name, where, decision, label } = finding;
  const selected = id === state.selected;
  const editable = selected && canMark();
  const classes = [
    selected && "selected",
    editable && "editable",
    pen.dashed && "context",
    state.hidden.has(label) && "off",
  ];
  // A small box lies above a large one, so that both can be reached.
  const rank = Math.round(1000 * (1 - (box[2] - box[0]) / frame[2]));
  const props = {
    key: `mark ${id}`,
    class: classes.filter(Boolean).join(" "),
    role: "img",
    tabindex: selected ? 0 : -1,
    "aria-label": [number, name, where, state.reader && decision].filter(Boolean).join(", "),
    "aria-describedby": editable ? "box-keys" : null,
    "data-mark": id,
    style: { ...placed(box, frame), ...penStyle(pen), "--rank": rank },
  };
  return h(
    "div.mark",
    props,
    tag(finding),
    editable && CORNERS.map((edges) => h("span.handle", { "data-edges": edges })),
  );
}

function stamps(record, findings) {
  const { kind, status } = resultOf(record);
  const sides = [
    ["R", "Patient's right"],
    ["L", "Patient's left"],
  ];
  if (record.mirrored) sides.reverse();
  return [
    kind === "panoramic" &&
      sides.map(([letter, words]) =>
        h("span.side", { role: "img", "aria-label": words, title: words }, letter),
      ),
    h(
      "div.stamps",
      {},
      status !== "analysed" && h("span.stamp.warning", {}, "Not analysed"),
      standing(findings).some(({ label }) => state.hidden.has(label)) &&
        h("span.stamp.screen", {}, "Some marks are hidden"),
      state.drawing && h("span.stamp.screen", {}, "Drag a box around the finding"),
    ),
  ];
}

function tools(record, findings) {
  const range = { min: 40, max: 220, step: 5 };
  const reset = () => {
    fit();
    update({ brightness: 100, contrast: 100 });
  };
  return [
    h(
      "div.joined",
      {},
      button("−", () => zoom(-1), { "aria-label": "Zoom out" }),
      button("+", () => zoom(1), { "aria-label": "Zoom in" }),
      button("Reset", reset, { "aria-label": "Reset the view" }),
    ),
    slider("Brightness", state.brightness, (brightness) => update({ brightness }), range),
    slider("Contrast", state.contrast, (contrast) => update({ contrast }), range),
    outlined(record, findings).length > 0 &&
      checkbox("Outlines", state.outlines, (outlines) => update({ outlines })),
    teethOf(record).length > 0 &&
      checkbox("Tooth numbers", state.numbers, (numbers) => update({ numbers })),
    resultOf(record).kind === "panoramic" &&
      checkbox("Mirrored", Boolean(record.mirrored), (mirrored) => write(record.id, { mirrored })),
  ];
}
