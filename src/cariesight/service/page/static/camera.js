// Taking a mouth photo inside a framing guide, until the gate accepts one.

import { button, byId, h, render } from "./dom.js";
import { Outage, report, upload } from "./server.js";
import { open } from "./uploads.js";
import { timestamp } from "./words.js";

const GUIDE_ASPECT = 4 / 3;
const ADVICE = "Face a light, open your lips wide, and fill the oval with your teeth.";
const dialog = byId("camera");
const video = dialog.querySelector("video");
// `turn` counts the camera's starts and stops, so that a late answer to an earlier one is dropped.
const camera = {
  turn: 0,
  front: true,
  stream: null,
  starting: false,
  checking: false,
  refusal: null,
  unsent: null,
};

function set(changes) {
  Object.assign(camera, changes);
  const { stream, front, starting, checking, refusal, unsent } = camera;
  dialog.classList.toggle("live", Boolean(stream));
  // People aim by a mirror image of themselves. The photo itself is not mirrored.
  video.classList.toggle("mirror", front);
  const busy = starting || checking;
  const shutter = () => !busy && (stream ? shoot() : byId("capture").click());
  const progress = checking ? "Checking the photo…" : starting ? "Starting the camera…" : ADVICE;
  render(
    byId("camera-controls"),
    h(
      "div",
      { role: "alert" },
      refusal &&
        h(
          "div.verdict.warning",
          {},
          h("h3", {}, unsent ? "The photo was not checked" : "Please take another photo"),
          h("p", {}, refusal),
        ),
    ),
    h("p", { role: "status" }, !refusal && progress),
    h(
      "div.row",
      {},
      button(refusal ? "Take another" : "Take the photo", shutter, {
        class: "primary",
        "aria-disabled": busy,
      }),
      unsent && button("Try again", () => check(unsent)),
      stream && button("Other camera", () => start(!front)),
      button("Cancel", () => dialog.close()),
    ),
  );
}

export function openCamera() {
  set({ refusal: null, unsent: null, checking: false });
  dialog.showModal();
  start(camera.front);
}

function stop() {
  camera.stream?.getTracks().forEach((track) => track.stop());
  video.srcObject = camera.stream = null;
  return ++camera.turn;
}

/** Without a secure address or permission there is no stream, and the phone's own camera app serves. */
async function start(front) {
  const turn = stop();
  set({ front, starting: true, checking: false });
  const wish = { video: { facingMode: front ? "user" : "environment", width: { ideal: 1920 } } };
  const stream = await navigator.mediaDevices?.getUserMedia(wish).catch(() => null);
  if (turn !== camera.turn) return stream?.getTracks().forEach((track) => track.stop());
  video.srcObject = camera.stream = stream ?? null;
  if (stream) await video.play().catch(() => {});
  set({ starting: false });
}

/** Only what the guide's frame showed, which leaves out most of the face. */
function shoot() {
  const width = Math.round(Math.min(video.videoWidth, video.videoHeight * GUIDE_ASPECT));
  const height = Math.round(width / GUIDE_ASPECT);
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas
    .getContext("2d")
    .drawImage(video, (width - video.videoWidth) / 2, (height - video.videoHeight) / 2);
  set({ checking: true });
  canvas.toBlob(check, "image/jpeg", 0.95);
}

async function check(file) {
  if (!file) return set({ checking: false, refusal: "The camera gave no picture." });
  const turn = camera.turn;
  set({ checking: true, refusal: null, unsent: null });
  const verdict = await upload("v1/gate", file).catch((error) => error);
  if (turn !== camera.turn) return;
  if (verdict instanceof Outage) {
    report(verdict, () => {});
    return set({ checking: false, refusal: verdict.message, unsent: file });
  }
  if (!verdict.accepted)
    return set({ checking: false, refusal: verdict.reason ?? verdict.message });
  dialog.close();
  // Phones call every new photo image.jpg.
  open([
    {
      file,
      name: `photo-${timestamp()}.${file.type === "image/heic" ? "heic" : "jpg"}`,
      taken: true,
    },
  ]);
}

dialog.onclose = stop;
byId("capture").onchange = ({ target }) => {
  const [file] = target.files;
  target.value = "";
  if (file) check(file);
};
