// Zooming and panning. The sheet holds the picture, and all on it is placed in percentages.

import { byId } from "./dom.js";

const MOST_ZOOM = 12;
const TAP_PIXELS = 4;
const viewer = byId("viewer");
const sheet = byId("sheet");
const view = { id: null, size: [1, 1], zoom: 1, centre: [0, 0] };

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const centreOf = ([x0, y0, x1, y1]) => [(x0 + x1) / 2, (y0 + y1) / 2];
export const viewCentre = () => view.centre;

const frame = () => [viewer.clientWidth || 1, viewer.clientHeight || 1];

/** Screen pixels for each pixel of the image. */
export const scale = () =>
  view.zoom * Math.min(...frame().map((side, axis) => side / view.size[axis]));

function layOut() {
  view.centre = view.centre.map((at, axis) => {
    const half = Math.min(frame()[axis] / scale(), view.size[axis]) / 2;
    return clamp(at, half, view.size[axis] - half);
  });
  const [left, top] = frame().map((side, axis) => `${side / 2 - view.centre[axis] * scale()}px`);
  const [width, height] = view.size.map((side) => `${side * scale()}px`);
  Object.assign(sheet.style, { left, top, width, height });
}

/** Another image starts fitted. */
export function hold(id, size) {
  if (id === view.id) return;
  Object.assign(view, { id, size });
  viewer.style.setProperty("--aspect", size[0] / size[1]);
  fit();
}

export function fit() {
  view.zoom = 1;
  layOut();
}

/** The image's point `fixed` stays where it is on the screen. */
export function zoomBy(factor, fixed = view.centre) {
  const zoom = clamp(view.zoom * factor, 1, MOST_ZOOM);
  view.centre = view.centre.map(
    (at, axis) => fixed[axis] + ((at - fixed[axis]) * view.zoom) / zoom,
  );
  view.zoom = zoom;
  layOut();
}

/** By screen pixels. */
export function panBy(...steps) {
  view.centre = view.centre.map((at, axis) => at + steps[axis] / scale());
  layOut();
}

export function centreOn(box) {
  view.centre = centreOf(box);
  layOut();
}

export function reveal(box) {
  const beyond = (at, index) =>
    Math.abs(at - view.centre[index % 2]) * scale() > frame()[index % 2] / 2;
  if (box.some(beyond)) centreOn(box);
}

function inImage([x, y]) {
  const { left, top } = sheet.getBoundingClientRect();
  return [(x - left) / scale(), (y - top) / scale()];
}

const onScreen = (event) => [event.clientX, event.clientY];
const distance = ([x0, y0], [x1, y1]) => Math.hypot(x1 - x0, y1 - y0);

/**
 * `grab(target, point)` may claim a drag by returning { move(point), end(), cancel() }; any other
 * drag pans. `tap(target)` is a press that went nowhere. Points are pixels of the image.
 */
export function followPointers({ grab, tap }) {
  const pointers = new Map();
  let press = null;

  viewer.onpointerdown = (event) => {
    if (event.button !== 0) return;
    viewer.setPointerCapture(event.pointerId);
    const at = onScreen(event);
    pointers.set(event.pointerId, at);
    press?.drag?.cancel();
    press =
      pointers.size === 1
        ? { target: event.target, at, drag: grab(event.target, inImage(at)) }
        : null;
  };

  viewer.onpointermove = (event) => {
    const [from, to] = [pointers.get(event.pointerId), onScreen(event)];
    if (!from || (press && !press.moved && distance(press.at, to) < TAP_PIXELS)) return;
    pointers.set(event.pointerId, to);
    if (press) press.moved = true;
    if (press?.drag) return press.drag.move(inImage(to));
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (other)
      zoomBy(
        distance(other, to) / (distance(other, from) || 1),
        inImage(centreOf([...other, ...from])),
      );
    panBy(...from.map((at, axis) => (at - to[axis]) / pointers.size));
  };

  viewer.onpointerup = viewer.onpointercancel = (event) => {
    pointers.delete(event.pointerId);
    if (event.type === "pointercancel") press?.drag?.cancel();
    else if (press?.moved) press.drag?.end();
    else if (press) tap(press.target);
    press = null;
  };

  const wheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    // A pinch on a trackpad arrives as a wheel with Ctrl, in small steps.
    zoomBy(Math.exp(-pixels / (event.ctrlKey ? 100 : 400)), inImage(onScreen(event)));
  };
  viewer.addEventListener("wheel", wheel, { passive: false });
  viewer.ondblclick = (event) => (view.zoom > 1 ? fit() : zoomBy(3, inImage(onScreen(event))));
  new ResizeObserver(layOut).observe(viewer);
}
