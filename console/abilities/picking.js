/** Files from the person's disk. */
import { h } from "../parts/dom.js";

/**
 * Opens the browser's chooser. Gives none if it is cancelled.
 * @param {{accept: string, multiple?: boolean}} attributes
 * @returns {Promise<File[]>}
 */
export function pickFiles(attributes) {
  return new Promise((resolve) => {
    const input = h("input", { type: "file", ...attributes });
    for (const type of ["change", "cancel"]) input.addEventListener(type, () => resolve([...(input.files ?? [])]));
    input.click();
  });
}

/**
 * With the contents of any folders, apart from hidden files.
 * @param {DataTransfer} transfer
 */
export async function droppedFiles(transfer) {
  const found = [...transfer.items].map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesIn(entry) : (item.getAsFile() ?? []);
  });
  return (await Promise.all(found)).flat();
}

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<File[]>}
 */
async function filesIn(entry) {
  if (entry.isFile) {
    return [await new Promise((resolve, reject) => /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject))];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const files = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return files.flat();
    files.push(...(await Promise.all(batch.filter(({ name }) => !name.startsWith(".")).map(filesIn))));
  }
}
