// The keyboard. Letters and arrows act only while the focus is on the picture or its findings.

import { addBox, chooseNext, nudge } from "./editing.js";
import { byId } from "./dom.js";
import { selectedFinding } from "./findings.js";
import { step } from "./list.js";
import { current } from "./records.js";
import * as review from "./review.js";
import { update } from "./state.js";
import { zoom } from "./viewer.js";
import { fit, panBy } from "./viewport.js";

export const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
const PAN_PIXELS = 60;

const decide = (decision) => () =>
  review.canMark() && selectedFinding() && decision(selectedFinding());

const ACTIONS = {
  "+": () => zoom(1),
  "=": () => zoom(1),
  "-": () => zoom(-1),
  0: fit,
  j: () => chooseNext(1),
  k: () => chooseNext(-1),
  a: decide(review.accept),
  d: decide(review.dismiss),
  delete: decide(review.dismiss),
  n: () => review.canMark() && addBox(),
  escape: () => {
    update({ selected: null, drawing: false, draft: null });
    byId("viewer").focus();
  },
};

function actionFor({ key, target, shiftKey, ctrlKey, metaKey, altKey }) {
  if (altKey || target.closest("dialog, select")) return null;
  if (ctrlKey || metaKey) return key === "z" && !shiftKey && review.canMark() && review.undo;
  if (key === "PageDown" || key === "PageUp")
    return !target.matches("[type=range]") && (() => step(key === "PageDown" ? 1 : -1));
  if (!current()?.content?.picture || !target.closest("main")) return null;
  if (!(key in ARROWS)) return ACTIONS[key.toLowerCase()];
  if (target.matches(".mark.selected") && review.canMark())
    return () => nudge(selectedFinding(), ARROWS[key], { resize: shiftKey });
  return (
    target.closest("#viewer") && (() => panBy(...ARROWS[key].map((sign) => sign * PAN_PIXELS)))
  );
}

export function onKey(event) {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
}
