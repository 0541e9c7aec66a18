// The findings as a list of close-ups, by class, with the reader's controls on each.

import { button, checkbox, h, select, toggle } from "./dom.js";
import { choose, focusBox } from "./editing.js";
import { standing } from "./findings.js";
import { urlOf } from "./pictures.js";
import * as review from "./review.js";
import { state, update } from "./state.js";
import { penStyle, placed, tag, tones } from "./viewer.js";
import { centreOf } from "./viewport.js";
import { capitalised } from "./words.js";

const DECISIONS = {
  undecided: "Undecided",
  accepted: "Accepted",
  dismissed: "Dismissed",
  drawn: "Reader's mark",
};

export function findingList(record, findings) {
  const classes = new Map(findings.map((finding) => [finding.label, finding]));
  const switches = [...classes].map(([label, { name, pen }]) => {
    const count = findings.filter(
      (each) => each.label === label && each.decision !== "dismissed",
    ).length;
    const set = (shown) => {
      state.hidden[shown ? "delete" : "add"](label);
      update();
    };
    const swatch = h("span.swatch", { class: pen.dashed && "context", style: penStyle(pen) });
    return checkbox([swatch, `${name} (${count})`], !state.hidden.has(label), set);
  });
  const cards = (state.presenting ? standing(findings) : findings).map((finding) =>
    card(record, finding),
  );
  return (
    findings.length > 0 &&
    h(
      "section.findings",
      { key: "findings" },
      h("div.row", { role: "group", "aria-label": "Show on the picture" }, switches),
      h("ul", {}, cards),
    )
  );
}

function card(record, finding) {
  const { id, number, name, where, score, decision, tooth, near, label, pen } = finding;
  const selected = id === state.selected;
  const facts = [
    score !== undefined && `Score ${score.toFixed(2)}`,
    state.reader && DECISIONS[decision],
  ];
  const words = h(
    "span.words",
    {},
    h("b", {}, tag(finding), h("span.unseen", {}, `${number}. `), name),
    h("span", {}, where),
    h("span.muted", {}, facts.filter(Boolean).join(" · ")),
  );
  const classes = [
    decision,
    selected && "selected",
    pen.dashed && "context",
    state.tooth && [tooth, ...near].includes(state.tooth) && "related",
    state.hidden.has(label) && "off",
  ];
  return h(
    "li.card",
    { key: id, class: classes.filter(Boolean).join(" ") },
    toggle([closeUp(record, finding), words], selected, () => choose(selected ? null : finding), {
      class: "face",
    }),
    review.canMark() && [
      decisions(finding),
      selected && decision !== "dismissed" && editor(finding),
    ],
  );
}

function closeUp(record, { box, pen }) {
  const { width, height } = record.image;
  const half = Math.max(box[2] - box[0], box[3] - box[1], Math.max(width, height) / 25) * 0.85;
  const [x, y] = centreOf(box);
  const frame = [x - half, y - half, x + half, y + half];
  return h(
    "span.close-up",
    {},
    h("img", {
      src: urlOf(record, "picture"),
      alt: "",
      style: { ...placed([0, 0, width, height], frame), filter: tones() },
    }),
    h("span", { style: { ...placed(box, frame), ...penStyle(pen) } }),
  );
}

function decisions(finding) {
  const { number, decision } = finding;
  const named = (text) => ({ class: "small", "aria-label": `${text} ${number}` });
  const buttons =
    decision === "drawn"
      ? button("Delete", () => review.dismiss(finding), named("Delete"))
      : [
          toggle("Accept", decision === "accepted", () => review.accept(finding), named("Accept")),
          toggle(
            "Dismiss",
            decision === "dismissed",
            () => review.dismiss(finding),
            named("Dismiss"),
          ),
        ];
  return h("div.decisions.screen", {}, buttons);
}

function editor(finding) {
  const options = [
    ...review.labels().map((label) => [label, capitalised(label)]),
    ["", "A class of your own…"],
  ];
  return h(
    "div.editor.row.screen",
    {},
    select("Class", finding.label, options, (label) => review.relabel(finding, label)),
    button("Move or resize", focusBox, { class: "small" }),
    h("p.muted", {}, "Drag the box or its corners. Arrow keys move it, and with Shift resize it."),
  );
}
