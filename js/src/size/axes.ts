/** Sizes run along a logarithmic axis, and tokens up a linear one from zero. */

const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 2 });
// As a share of the axis: the room that a label needs.
const LABEL_ROOM = 0.09;

export interface Axis {
  /** From 0 to 1. */
  position(value: number): number;
  ticks: number[];
}

/** 1, 2, 5, 10, 20 and so on. */
const ROUND = Array.from({ length: 45 }, (_, i) => [1, 2, 5][i % 3] * 10 ** Math.floor(i / 3));

export function tickLabel(value: number): string {
  return compact.format(value).replace("K", "k");
}

export function sizeAxis(least: number, most: number): Axis {
  const log = (size: number) => Math.log(Math.max(1, size));
  const span = log(most) - log(least);
  const position = (size: number) => (span ? (log(size) - log(least)) / span : 1);
  const inner = ROUND.filter((size) => Math.abs(position(size) - 0.5) < 0.5 - LABEL_ROOM);
  const sparse = inner.length > 8 ? inner.filter((size) => /^10*$/.test(`${size}`)) : inner;
  return { position, ticks: [...new Set([least, ...sparse, most])] };
}

export function tokenAxis(highest: number): Axis {
  const step = ROUND.find((round) => round * 5 >= highest) ?? highest;
  const steps = Math.max(1, Math.ceil(highest / step));
  const ticks = Array.from({ length: steps + 1 }, (_, index) => index * step);
  return { position: (tokens) => tokens / (steps * step), ticks };
}
