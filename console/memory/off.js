import { feature } from "../app/session.js";
import { empty } from "../parts/page.js";

/** What to show in place of memories, if the server keeps none. */
export function memoryOff() {
  const { isOn, hint } = feature("memory");
  return isOn ? null : empty({ icon: "memory", title: "Memory is switched off", text: hint });
}
