/** A histogram of document lengths per tokenizer, under one draggable limit. */
import { isFlaw } from "../shared/badges";
import { fill, h } from "../shared/dom";
import { integer, plural } from "../shared/format";
import type { Binding } from "../shared/host";
import { answersReadout } from "./chats";
import type { Lister, Overview, TokenizerData } from "./data";
import { binName, rove, share, tokenizerName } from "./parts";

/** Bins of equal width on screen, which makes the scale nearly logarithmic. */
class Axis {
  readonly bins: number[];

  constructor(
    readonly ends: number[],
    shortest: number,
    longest: number,
  ) {
    const first = Math.max(0, this.binOf(shortest) - 1);
    this.bins = Array.from({ length: this.binOf(longest) + 2 - first }, (_, i) => first + i);
  }

  binOf(length: number): number {
    const bin = this.ends.findIndex((end) => length <= end);
    return bin < 0 ? this.ends.length - 1 : bin;
  }

  /** A bin holds the lengths above the first of these, up to the second. */
  bounds(bin: number): [number, number] {
    return [this.ends[bin - 1] ?? 0, this.ends[bin]];
  }

  /** From 0 to 1. */
  position(length: number): number {
    const bin = this.binOf(length);
    const [low, high] = this.bounds(bin);
    const place = (bin - this.bins[0] + (length - low) / (high - low)) / this.bins.length;
    return Math.min(1, Math.max(0, place));
  }

  lengthAt(position: number): number {
    const place = Math.min(0.9999, Math.max(0, position)) * this.bins.length;
    const [low, high] = this.bounds(this.bins[Math.floor(place)]);
    // The limits that people use are the ends of bins, so those attract the pointer.
    const inside = Math.min(1, Math.max(0, ((place % 1) - 0.2) / 0.6));
    return Math.max(1, Math.round(low + inside * (high - low)));
  }

  ticks(): HTMLElement[] {
    const powers = this.bins.map((bin) => this.ends[bin]).filter((end) => !(Math.log2(end) % 1));
    const step = Math.ceil(powers.length / 8);
    return powers
      .filter((_, index) => index % step === 0)
      .map((end) => {
        const label = end < 8192 ? String(end) : `${integer(end / 1024)}k`;
        return h("span", { style: `left:${100 * this.position(end)}%` }, label);
      });
  }
}

const nounOf = ({ chat }: TokenizerData) => (chat ? "conversation" : "document");

function cutAt({ lengths, documents }: TokenizerData, limit: number) {
  const sums = { documents: 0, tokens: 0, cutDocuments: 0, cutTokens: 0 };
  lengths.forEach((length, index) => {
    const count = documents[index];
    sums.documents += count;
    sums.tokens += count * length;
    if (length <= limit) return;
    sums.cutDocuments += count;
    sums.cutTokens += count * (length - limit);
  });
  return sums;
}

function histogram(data: TokenizerData, tokenizer: number, axis: Axis, lister: Lister) {
  const counts = axis.bins.map(() => 0);
  data.lengths.forEach(
    (length, i) => (counts[axis.binOf(length) - axis.bins[0]] += data.documents[i]),
  );
  const tallest = Math.max(...counts);
  const bars = axis.bins.map((bin, index) => {
    if (!counts[index]) return h("span");
    const action = lister({ tokenizer, kind: "bin", key: bin });
    const title = `${plural(counts[index], nounOf(data))} of ${binName(axis.ends, bin)}`;
    const style = `--height:${(100 * counts[index]) / tallest}%`;
    return h("button", {
      "data-hint": title,
      "aria-label": `${data.name}: ${title}`,
      style,
      ...action,
    });
  });
  const readout = h("div", { class: data.chat ? "corpus-cut corpus-cut-chats" : "corpus-cut" });
  const answers = data.chat && answersReadout(data.chat, tokenizer, lister);

  function showLimit(limit: number): void {
    const { documents, tokens, cutDocuments, cutTokens } = cutAt(data, limit);
    const line = (cut: number, all: number, noun: string) =>
      h(
        "div",
        {},
        h("b", {}, share(cut / all)),
        ` of ${noun} cut`,
        h("span", { class: "corpus-minor" }, ` (${integer(cut)})`),
      );
    if (!documents) fill(readout, h("div", {}, "–"));
    else if (!cutDocuments) fill(readout, h("div", {}, "nothing cut"));
    else
      fill(
        readout,
        line(cutDocuments, documents, `${nounOf(data)}s`),
        line(cutTokens, tokens, "tokens"),
      );
    if (answers) readout.append(answers.element);
    answers?.showLimit(limit);
  }
  return { bars, readout, showLimit };
}

export function lengthsPanel(
  { tokenizers, binEnds, usualLimit: usual, lengthCaption }: Overview,
  lister: Lister,
  chosen: Binding<number | null>,
): HTMLElement {
  let limit = chosen.get() ?? usual;
  const extremes = tokenizers.flatMap(({ lengths }) => [
    ...lengths.slice(0, 1),
    ...lengths.slice(-1),
  ]);
  const axis = new Axis(binEnds, Math.min(...extremes), Math.max(usual, ...extremes));
  const rows = tokenizers.map((data, index) => histogram(data, index, axis, lister));
  rove(rows.map(({ bars }) => bars.filter((bar) => bar instanceof HTMLButtonElement)));

  const field = h("input", { type: "number", min: 1, value: limit, oninput: onTyped });
  const problem = h("span", { class: "loss", role: "alert" });
  const handle = h("div", {
    class: "corpus-limit",
    role: "slider",
    tabindex: 0,
    "aria-label": "Length limit",
    "aria-valuemin": 1,
    "aria-valuemax": axis.lengthAt(1),
    onkeydown,
  });
  const ticks = h("div", { class: "corpus-ticks" }, axis.ticks());
  const track = h(
    "div",
    { class: "corpus-track", style: `grid-row:1/${rows.length + 2}`, onpointerdown, onpointermove },
    h("div", { class: "corpus-beyond" }),
    ticks,
    handle,
  );

  function show(value: number): void {
    limit = value;
    fill(problem);
    track.hidden = false;
    track.style.setProperty("--limit", `${100 * axis.position(limit)}%`);
    handle.ariaValueNow = String(limit);
    for (const row of rows) row.showLimit(limit);
  }
  function move(value: number): void {
    field.valueAsNumber = value;
    if (value !== limit || track.hidden) chosen.set(value);
    show(value);
  }
  function onTyped(): void {
    const value = field.valueAsNumber;
    if (Number.isSafeInteger(value) && value >= 1) {
      chosen.set(value);
      return show(value);
    }
    fill(problem, "A limit is a whole number, at least 1.");
    track.hidden = true;
    for (const { readout } of rows) fill(readout, "–");
  }
  function onkeydown(event: KeyboardEvent): void {
    const up = ["ArrowRight", "ArrowUp"].includes(event.key);
    if (!up && !["ArrowLeft", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    const next = up ? axis.bounds(axis.binOf(limit + 1))[1] : axis.bounds(axis.binOf(limit))[0];
    move(Math.max(1, next));
  }
  function onpointerdown(event: PointerEvent): void {
    track.setPointerCapture(event.pointerId);
    onpointermove(event);
  }
  function onpointermove({ pointerId, clientX }: PointerEvent): void {
    if (!track.hasPointerCapture(pointerId)) return;
    const { left, width } = track.getBoundingClientRect();
    move(axis.lengthAt((clientX - left) / width));
  }

  show(limit);
  chosen.watch(() => show((field.valueAsNumber = chosen.get() ?? usual)));
  const cells = rows.map(({ bars, readout }, index) => {
    const data = tokenizers[index];
    const parts = [
      tokenizerName(data.name, data.flags.filter(isFlaw).slice(0, 1)),
      h("div", { class: "corpus-bars" }, bars),
      readout,
    ];
    parts.forEach((part, column) => (part.style.gridArea = `${index + 1}/${column + 1}`));
    return parts;
  });
  return h(
    "div",
    {},
    h(
      "div",
      { class: "bar" },
      h("span", { class: "muted" }, lengthCaption),
      h(
        "span",
        { class: "push bar" },
        problem,
        h("label", { class: "corpus-field" }, "Cut at ", field),
      ),
    ),
    h("div", { class: "corpus-lengths" }, cells, track),
  );
}
