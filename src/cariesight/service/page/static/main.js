// Starts the page, and draws it whenever the state changes.

import { drawChart } from "./chart.js";
import { byId } from "./dom.js";
import { grab, tap } from "./editing.js";
import { findingsOf } from "./findings.js";
import { drawHeader } from "./header.js";
import { onKey } from "./keys.js";
import { drawList, entries } from "./list.js";
import { drawNotices, notify } from "./messages.js";
import { drawPanel } from "./panel.js";
import { releaseStale } from "./pictures.js";
import { current, hasUnsaved, show, switchTo } from "./records.js";
import { call, report, takeToken } from "./server.js";
import { drawWith, session, state, update } from "./state.js";
import { chosen, dropped, open } from "./uploads.js";
import { drawViewer } from "./viewer.js";
import { followPointers } from "./viewport.js";

function draw() {
  drawNotices();
  if (!state.about) return;
  // A drag changes only the picture, and must stay smooth beside a long list.
  if (state.draft && current()?.image) return drawViewer(current(), findingsOf());
  const focused = document.activeElement;
  const all = entries();
  const shown = all.find(({ id }) => id === state.current) ?? all[0];
  show(shown?.id ?? null);
  const record = shown?.image && shown;
  const findings = record ? findingsOf(record) : [];
  byId("welcome").hidden = Boolean(shown);
  byId("stage").hidden = byId("panel").hidden = !shown;
  releaseStale();
  drawHeader(shown);
  drawList(all, shown);
  drawChart(record, findings);
  drawViewer(record, findings);
  drawPanel(shown, findings);
  // Otherwise a keyboard user would start again from the top of the page.
  if (!focused.isConnected) byId("viewer").focus({ preventScroll: true });
}

async function connect() {
  try {
    update({ about: await call("page/about") });
  } catch (error) {
    report(error, connect);
  }
}

// Until the reader's own settings are known, a suggestion might be shown to a blind reader.
takeToken();
const ready = switchTo(session.get("reader"));
const openWhenReady = (files) => ready.then(() => open(files));

for (const input of ["files", "folder", "label-file"].map(byId)) {
  input.onchange = () => {
    openWhenReady(chosen(input));
    input.value = "";
  };
}
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.toggle("dropping", event.dataTransfer.types.includes("Files"));
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  dropped(event.dataTransfer).then(openWhenReady, () =>
    notify("refusal", "The browser could not read that folder."),
  );
});
addEventListener("keydown", onKey);
addEventListener("hashchange", takeToken);
addEventListener("beforeunload", (event) => hasUnsaved() && event.preventDefault());
followPointers({ grab, tap });

drawWith(draw);
update({ current: session.get("current"), notation: session.get("notation") ?? state.notation });
await ready;
connect();
