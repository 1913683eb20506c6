/** Numbers and invisible characters, as people read them. */

const integers = new Intl.NumberFormat("en-US");

export function integer(value: number): string {
  return integers.format(value);
}

export function plural(count: number, noun: string): string {
  return `${integer(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Never rounds a part to none or to all. */
export function percent(share: number): string {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share < 1 && share > 0.999) return ">99.9%";
  return `${Number((share * 100).toFixed(1))}%`;
}
