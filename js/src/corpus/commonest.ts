/** The commonest or most typical tokens, and the lost characters, a column per tokenizer. */
import { shortName } from "../shared/controls";
import { fill, h } from "../shared/dom";
import { bound, latest, type Host } from "../shared/host";
import { sentence } from "../shared/sentence";
import { visible } from "../shared/visible";
import type { Bars, CorpusState, Lister, Listing, Overview, Repairs } from "./data";
import { rove } from "./parts";

function barColumns({ rows }: Bars, of: Pick<Listing, "kind" | "group">, lister: Lister) {
  const columns = rows.map(([name, bars, remark], tokenizer) => {
    const buttons = bars.map(({ key, text, hasBytes, note, width, hint, detail }) =>
      h(
        "button",
        {
          style: `--width:${100 * width}%`,
          "data-hint": hint,
          ...lister({ tokenizer, key, ...of }),
        },
        h("bdi", {}, visible(text, hasBytes)),
        h("small", { class: "muted" }, detail),
        h("span", { class: "number" }, note),
      ),
    );
    rove(buttons.map((button) => [button]));
    const title = h("div", { class: "title" }, shortName(name));
    return h("div", {}, title, buttons, remark && h("div", { class: "muted" }, remark));
  });
  return h("div", { class: `corpus-commonest corpus-${of.kind}s` }, columns);
}

export function tokensPanel(
  { commonest, groups }: Overview,
  lister: Lister,
  host: Host<CorpusState>,
) {
  const chosen = bound(host.traits, "_typical_of");
  const [title, body] = [h("bdi", { class: "muted" }), h("div")];

  function draw(bars: Bars, { group }: { group?: number }): void {
    if (group !== (chosen.get() ?? undefined)) return;
    fill(title, bars.title);
    fill(body, barColumns(bars, { kind: "token", ...(group !== undefined && { group }) }, lister));
  }
  function withdraw(): void {
    if (chosen.get() === null) return;
    fill(title, "Waiting for the kernel…");
    fill(body);
  }
  const ask = latest(host, "corpus.typical", draw, withdraw);

  function show(): void {
    const group = chosen.get();
    menu.value = String(group ?? "");
    if (group === null) draw(commonest, {});
    else ask({ group });
  }

  const drawn = groups?.measures.flatMap(({ numbers, ranks, rows }) =>
    numbers.map((group, row) => [group, { rank: ranks[row], label: rows[row][0] }] as const),
  );
  const options = [...new Map(drawn)]
    .sort(([, a], [, b]) => a.rank - b.rank)
    .map(([group, { label }]) => {
      const disabled = !host.can("corpus.typical", { group });
      return h("option", { value: group, disabled }, label);
    });
  const onchange = () => (chosen.set(menu.value ? Number(menu.value) : null), show());
  const all = h("option", { value: "" }, "the whole corpus");
  const menu = h("select", { onchange }, all, options);
  const choice = options.length > 1 && h("label", { class: "push" }, "Typical of ", menu);
  chosen.watch(show);
  show();
  return h("div", {}, choice && h("div", { class: "bar corpus-typical" }, title, choice), body);
}

/** The lost characters, and under them the call that ends each tokenizer's loss. */
export function lossPanel(losses: Bars, lister: Lister, host: Omit<Host, "traits">): HTMLElement {
  const calls = h("div", { class: "corpus-repairs" });
  function draw(repairs: Repairs): void {
    const lines = repairs.map(({ cause, code }) => [
      sentence(cause, "muted"),
      h("code", { class: "corpus-code", dir: "ltr" }, code),
    ]);
    fill(calls, lines);
  }
  if (host.can("corpus.repairs")) latest<object, Repairs>(host, "corpus.repairs", draw)({});
  return h("div", {}, barColumns(losses, { kind: "character" }, lister), calls);
}
