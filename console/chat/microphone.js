/** Records until it is pressed again, sending the audio as it goes. Escape discards it. */
/** @import { Thread } from "./thread.js" */
import { socket } from "../app/connection.js";
import { feature } from "../app/session.js";
import { button } from "../parts/page.js";
import { toast } from "../parts/toast.js";
import { silence } from "./speaker.js";
import { FOLLOWING } from "./thread.js";

// In base64 it fits one of API Gateway's frames.
const CHUNK_BYTES = 21_000;
const LONGEST_MS = 300_000;

/**
 * @param {Thread} thread
 * @param {{say: (status: string) => void, keep: (text: string) => void}} composer
 * @param {import("../app/router.js").Visit} visit
 */
export function microphoneButton(thread, composer, { signal, guard }) {
  const { isOn, hint } = feature("stt");
  /** @type {((discard: boolean) => void) | undefined} */
  let finish;
  /** @type {Set<string | null>} */
  const sent = new Set();

  async function record() {
    if (!isOn) throw new Error(`Speech recognition is off. ${hint}`);
    if (!navigator.mediaDevices) throw new Error("The browser allows a microphone only over HTTPS, or on localhost.");
    await socket.opened();
    const stream = await navigator.mediaDevices.getUserMedia({ audio: true }).catch((error) => {
      throw new Error(`The microphone cannot be used: ${error.message}`);
    });
    const release = () => {
      for (const track of stream.getTracks()) track.stop();
    };
    const id = await thread.ensure().catch((error) => Promise.reject(release() ?? error));
    if (signal.aborted) return release();
    const mimeType = ["audio/webm", "audio/mp4", "audio/ogg"].find((type) => MediaRecorder.isTypeSupported(type));
    const recorder = new MediaRecorder(stream, { mimeType, audioBitsPerSecond: 48_000 });
    let [chunks, sending, isDiscarded] = [0, Promise.resolve(), false];
    silence();
    sent.clear();
    sent.add(socket.send("voice.start", { mime: mimeType, ...FOLLOWING }, id));
    recorder.ondataavailable = ({ data }) => {
      sending = sending.then(async () => {
        const bytes = new Uint8Array(await data.arrayBuffer());
        for (let at = 0; at < bytes.length && !isDiscarded; at += CHUNK_BYTES) {
          const encoded = btoa(String.fromCharCode(...bytes.subarray(at, at + CHUNK_BYTES)));
          sent.add(socket.send("voice.audio", { data: encoded, seq: chunks++ }, id));
        }
      });
    };
    recorder.onstop = async () => {
      release();
      await sending;
      const stop = socket.send("voice.stop", { chunks, discard: isDiscarded }, id);
      if (!isDiscarded) sent.add(stop);
    };
    const limit = setTimeout(() => finish?.(false), LONGEST_MS);
    finish = (discard) => {
      clearTimeout(limit);
      [finish, isDiscarded, element.ariaPressed] = [undefined, discard, "false"];
      if (discard) sent.clear();
      composer.say(discard ? "" : "Transcribing…");
      recorder.stop();
    };
    recorder.start(1000);
    element.ariaPressed = "true";
    composer.say("Listening. Press the microphone to send, or Escape to discard.");
  }

  /** @param {string} cause */
  function fail(cause) {
    finish?.(true);
    sent.clear();
    composer.say("");
    toast(cause, "bad");
  }

  socket.listen(({ type, payload, replyTo }) => {
    if (type === "close" && sent.size) fail("The connection was lost during the recording.");
    if (!replyTo || !sent.has(replyTo)) return;
    if (type === "error") fail(payload.message);
    if (type !== "voice.detected") return;
    composer.say(payload.text ? "" : "No speech was heard.");
    if (payload.text && !payload.sent) return composer.keep(payload.text);
    sent.clear();
  }, signal);
  addEventListener("keydown", (event) => event.key === "Escape" && !event.defaultPrevented && finish?.(true), {
    signal,
  });
  guard(() => finish !== undefined);
  signal.addEventListener("abort", () => finish?.(true));
  const element = button("Speak", () => (finish ? finish(false) : record()), {
    icon: "microphone",
    isBare: true,
    "aria-pressed": "false",
    "data-off": !isOn,
  });
  return element;
}
