// What this tab shows. Every change goes through `update`, which draws the page again.

/** What starts afresh with each image. */
export const freshView = () => ({
  selected: null,
  tooth: null,
  level: 0,
  hidden: new Set(),
  brightness: 100,
  contrast: 100,
  drawing: false,
  draft: null,
});

export const state = {
  about: null,
  reader: null,
  records: new Map(),
  uploads: [],
  notices: new Map(),
  current: null,
  notation: "fdi",
  label: "caries",
  outlines: true,
  numbers: false,
  presenting: false,
  ...freshView(),
};

let draw = () => {};
let due = false;

export function drawWith(drawer) {
  draw = drawer;
}

export function update(changes) {
  Object.assign(state, changes);
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    draw();
  });
}

/** Runs once the changes so far are on the page. */
export const afterDrawing = (action) => queueMicrotask(action);

/** Values that outlive a reload and end with the tab. A browser may forbid them. */
export const session = {
  get(key) {
    try {
      return JSON.parse(sessionStorage.getItem(key));
    } catch {
      return null;
    }
  },
  set(key, value) {
    try {
      sessionStorage.setItem(key, JSON.stringify(value));
    } catch {
      // Such a browser refuses IndexedDB too, and that is told.
    }
  },
};
