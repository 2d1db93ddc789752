// What a chain's runs have printed. It follows the end, unless the reader has scrolled up.

import { draw, h } from "./dom.js";
import { dotted, number } from "./words.js";

const MOST_CHARACTERS = 300_000;
const NEAR_THE_END = 24;
const TERMINAL_CODES = /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[\x00-\x08\x0b-\x1f\x7f]/g;

export class Log {
  cursor = 0;
  #passages = [];
  #isCut = false;
  #drawnIn = null;

  get isEmpty() {
    return !this.#passages.length;
  }

  add({ output, cursor }) {
    if (cursor <= this.cursor) return;
    for (const printed of output) {
      const last = this.#passages.at(-1);
      const text = printed.text.replace(/\r+(?!\n)/g, "\n").replace(TERMINAL_CODES, "");
      if (last?.lease_id === printed.lease_id && !printed.left_out) last.text += text;
      else this.#passages.push({ ...printed, text, key: `${cursor}/${this.#passages.length}` });
    }
    this.cursor = cursor;
    this.#drawnIn = null;
    this.#trim();
  }

  frame() {
    return h("div.log", { tabindex: 0, role: "region", "aria-label": "What its runs printed", "data-drawn-later": true });
  }

  fill() {
    const frame = document.querySelector(".log");
    if (!frame || frame === this.#drawnIn) return;
    const isFollowing = frame.scrollHeight - frame.scrollTop - frame.clientHeight < NEAR_THE_END;
    draw(frame,
      this.#isCut && h("p", null, "This is the end of it. onelane task logs has the rest."),
      this.#passages.map((it) =>
        h("div", { key: it.key },
          h("p", null, dotted(it.stage, it.agent, it.left_out && `${number(it.left_out)} bytes were not kept`)),
          h("pre", null, it.text),
        )),
    );
    if (isFollowing) frame.scrollTop = frame.scrollHeight;
    this.#drawnIn = frame;
  }

  #trim() {
    let excess = this.#passages.reduce((sum, it) => sum + it.text.length, 0) - MOST_CHARACTERS;
    while (excess > 0) {
      const [first] = this.#passages;
      if (first.text.length > excess) first.text = first.text.slice(excess);
      else this.#passages.shift();
      excess = this.#passages[0] === first ? 0 : excess - first.text.length;
      this.#isCut = true;
    }
  }
}
