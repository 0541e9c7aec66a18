// Choosing, drawing, moving and resizing on the picture, by pointer or by key.

import { byId } from "./dom.js";
import { findingsOf, selectedFinding, teethOf } from "./findings.js";
import { announce } from "./messages.js";
import { current } from "./records.js";
import * as review from "./review.js";
import { afterDrawing, state, update } from "./state.js";
import { centreOf, clamp, reveal, scale, viewCentre } from "./viewport.js";

const LEAST_SIDE = 2;
const NUDGE_PIXELS = 3;
const NEW_BOX_PIXELS = 40;

const sizeOfImage = () => [current().image.width, current().image.height];
const rounded = (box) => box.map((at) => Math.round(at * 10) / 10);
const chosenTooth = () => teethOf(current()).find(({ id }) => id === state.tooth);

export const chosenBox = () => (selectedFinding() ?? chosenTooth())?.box;

export function choose(finding) {
  if (finding) {
    state.hidden.delete(finding.label);
    reveal(finding.box);
  }
  update({ selected: finding?.id, tooth: finding?.tooth });
  afterDrawing(() => {
    // On a narrow screen the list lies below the picture, and scrolling would lose the picture.
    const panel = byId("panel");
    if (panel.scrollHeight > panel.clientHeight)
      panel.querySelector(".selected")?.scrollIntoView({ block: "nearest" });
  });
}

export function chooseTooth(id) {
  update({ tooth: id === state.tooth ? null : id, selected: null });
  if (chosenTooth()) reveal(chosenTooth().box);
}

/** The next finding, or with a step of -1 the one before. */
export function chooseNext(step) {
  const findings = findingsOf();
  const index = findings.findIndex(({ id }) => id === state.selected);
  const next = findings.at((index < 0 ? Math.min(step, 0) : index + step) % findings.length);
  if (!next) return;
  choose(next);
  focusBox();
  if (next.decision === "dismissed") announce(`${next.number}, ${next.name}, dismissed`);
}

export const focusBox = () =>
  afterDrawing(() => (document.querySelector(".mark.selected") ?? byId("viewer")).focus());

/** The box between two corners, within the image. */
function spanning(corners) {
  const size = sizeOfImage();
  const low = size.map((side, axis) =>
    clamp(Math.min(corners[axis], corners[axis + 2]), 0, side - LEAST_SIDE),
  );
  const high = size.map((side, axis) =>
    clamp(Math.max(corners[axis], corners[axis + 2]), low[axis] + LEAST_SIDE, side),
  );
  return rounded([...low, ...high]);
}

function shifted(box, steps) {
  const allowed = sizeOfImage().map((side, axis) =>
    clamp(steps[axis], -box[axis], side - box[axis + 2]),
  );
  return spanning(box.map((at, index) => at + allowed[index % 2]));
}

export function addBox() {
  const [x, y] = chosenTooth() ? centreOf(chosenTooth().box) : viewCentre();
  const half = NEW_BOX_PIXELS / 2 / scale();
  review.add(spanning([x - half, y - half, x + half, y + half]));
  focusBox();
}

export function nudge(finding, direction, { resize }) {
  const [dx, dy] = direction.map((sign) => (sign * NUDGE_PIXELS) / scale());
  const [x0, y0, x1, y1] = finding.box;
  const box = resize
    ? spanning([x0, y0, Math.max(x0, x1 + dx), Math.max(y0, y1 + dy)])
    : shifted(finding.box, [dx, dy]);
  review.reshape(finding, box, `nudge ${finding.id}`);
  reveal(box);
}

export function grab(target, start) {
  if (!review.canMark()) return null;
  if (state.drawing) return dragging(null, (point) => spanning([...start, ...point]), review.add);
  const finding = target.closest(".mark.selected") && selectedFinding();
  if (!finding) return null;
  const edges = target.dataset.edges;
  const boxAt = (point) => {
    const steps = point.map((at, axis) => at - start[axis]);
    if (!edges) return shifted(finding.box, steps);
    return spanning(
      finding.box.map((at, index) => (edges.includes(index) ? at + steps[index % 2] : at)),
    );
  };
  return dragging(finding.id, boxAt, (box) => review.reshape(finding, box));
}

function dragging(id, boxAt, commit) {
  const cancel = () => update({ draft: null });
  const end = () => {
    if (state.draft) commit(state.draft.box);
    cancel();
  };
  return { move: (point) => update({ draft: { id, box: boxAt(point) } }), end, cancel };
}

export function tap(target) {
  if (!current()) return;
  const { mark, tooth } = target.closest("[data-mark], [data-tooth]")?.dataset ?? {};
  if (tooth) chooseTooth(tooth);
  else choose(findingsOf().find(({ id }) => id === mark));
}
