/** Plays replies aloud. It belongs to the page, so speech goes on across screens. */
import { socket } from "../app/connection.js";
import { feature } from "../app/session.js";
import { button } from "../parts/page.js";
import { toast } from "../parts/toast.js";

let isOn = false;
/** @type {AudioContext | undefined} */
let audio;
/** @type {Set<AudioBufferSourceNode>} */
const playing = new Set();
let queue = Promise.resolve();
let freeAt = 0;
let speaking = "";
let silenced = "";

/** @param {{messageId: string, data: string}} clip */
async function play({ messageId, data }) {
  if (!audio) return;
  const buffer = await audio.decodeAudioData(Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0)).buffer);
  if (messageId === silenced) return;
  const source = new AudioBufferSourceNode(audio, { buffer });
  source.connect(audio.destination);
  source.onended = () => playing.delete(source);
  playing.add(source);
  freeAt = Math.max(freeAt, audio.currentTime);
  source.start(freeAt);
  freeAt += buffer.duration;
}

/** The server is well ahead of the ear, so what it has sent is dropped here. */
export function silence() {
  silenced = speaking;
  freeAt = 0;
  for (const source of playing) source.stop();
}

socket.listen(({ type, payload }) => {
  if (type === "open" && isOn) socket.send("tts.mode", { enabled: true });
  else if (type === "error" && payload.source === "tts") toast(payload.message, "bad");
  else if (type === "assistant.interrupted" && payload.messageId === speaking) silence();
  else if (type === "tts.audio" && isOn) {
    if (payload.messageId !== speaking) silence();
    speaking = payload.messageId;
    queue = queue.then(() => play(payload)).catch(() => toast("The browser cannot play this audio.", "bad"));
  }
});

export function speakerButton() {
  const { isOn: isAvailable, hint } = feature("tts");
  function toggle() {
    if (!isAvailable) throw new Error(`Spoken replies are off. ${hint}`);
    isOn = !isOn;
    // Made on a click, since a browser keeps any other silent.
    audio ??= new AudioContext();
    silence();
    socket.send("tts.mode", { enabled: isOn });
    element.ariaPressed = String(isOn);
  }
  const element = button("Read replies aloud", toggle, {
    icon: "speaker",
    isBare: true,
    "aria-pressed": String(isOn),
    "data-off": !isAvailable,
  });
  return element;
}
