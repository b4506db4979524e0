/** A visitor's tokens. Only a stranger's is kept, since a known person's must not outlive their sign-out. */

const PATIENCE_MS = 20_000;
// For a clock so wrong that a new token seems to have expired.
const GUESSED_LIFE_MS = 60_000;

/**
 * @typedef {object} Pass
 * @property {string} token
 * @property {string} person Stays the same when the token is renewed.
 * @property {boolean} isKnown
 * @property {number} lifeMs
 * @property {string | null} previous The stranger that a known person was in this browser.
 */

export class Refused extends Error {}

export class Passes {
  /** @type {string | null} */
  #unstored = null;

  /** @param {import("./launcher.js").Setting} setting */
  constructor({ tokenUrl, name }) {
    this.url = tokenUrl;
    this.name = name;
  }

  /**
   * Tabs take turns, or two that began together would become two strangers.
   * @returns {Promise<Pass>}
   */
  async obtain() {
    // There are no locks over plain HTTP, and they are refused where storage is.
    const canLock = await navigator.locks?.query().catch(() => null);
    return canLock ? navigator.locks.request(this.name, () => this.#ask()) : this.#ask();
  }

  /** @param {Pass} pass Fiko has seen it together with its `previous`. */
  presented({ previous }) {
    if (previous && this.#kept() === previous) this.#keep(null);
  }

  async #ask() {
    const renew = this.#kept();
    const response = await fetch(this.url, {
      method: "POST",
      credentials: "include",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ renew }),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    if (response.status >= 500) throw new Error(`The site answered ${response.status}.`);
    try {
      const { token } = await response.json();
      const { lead, externalId, exp } = JSON.parse(atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/")));
      const isKnown = externalId !== null;
      if (!isKnown) this.#keep(token);
      // A visitor's clock may be hours out.
      const left = exp * 1000 - (Date.parse(response.headers.get("Date") ?? "") || Date.now());
      const lifeMs = left > 0 ? left : GUESSED_LIFE_MS;
      return { token, person: lead, isKnown, lifeMs, previous: isKnown ? renew : null };
    } catch {
      throw new Refused(`${this.url} answered ${response.status}, with no token of Fiko's.`);
    }
  }

  #kept() {
    try {
      return this.#unstored ?? localStorage.getItem(this.name);
    } catch {
      return null;
    }
  }

  /** @param {string | null} token With storage blocked or full, it lasts as long as the page. */
  #keep(token) {
    try {
      if (token) localStorage.setItem(this.name, token);
      else localStorage.removeItem(this.name);
      this.#unstored = null;
    } catch {
      this.#unstored = token;
    }
  }
}
