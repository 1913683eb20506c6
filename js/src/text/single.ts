/** One tokenizer on an editable text: its tokens over the text and as chips, and their counts. */
import { isFlaw } from "../shared/badges";
import { tooltip } from "../shared/controls";
import { fill, h, refill, type Child } from "../shared/dom";
import { plural } from "../shared/format";
import type { Host } from "../shared/host";
import { chatRemarks, openingIndex, partCounts } from "./chat";
import { chipsOf, countKey, describe, markCounts } from "./chips";
import { TextController } from "./controller";
import { bitsPerByte, modelRemark } from "./models";
import { groupsOf, markedText } from "./marks";
import { Pane, type ItemListener } from "./pane";
import { build, succeeded, type Reading, type Row, type TextState } from "./rows";

function countsOf(row: Row): Child[] {
  const { tokens, characters, inserted, changed, unknown, dropped } = row.counts;
  const parts = row.chat ? partCounts(row) : { inserted };
  // The first flag is that of lost characters, if there are any.
  const flags = row.flags.map((flag, index) =>
    h(
      "span",
      { class: isFlaw(flag) ? "loss" : "muted", title: flag.meaning },
      flag.text,
      !index && markCounts({ unknown, dropped }),
    ),
  );
  return [
    h("span", {}, h("b", {}, plural(tokens, "token")), markCounts(parts)),
    bitsPerByte(row),
    h("span", {}, plural(characters, "character"), markCounts({ changed })),
    !row.flags.some(isFlaw) && !row.given && h("span", { class: "muted" }, "0 characters lost"),
    flags,
  ];
}

/** `controls` stand in a bar above the text, before the switch of special tokens. */
export function singlePane(host: Host<TextState>, ...controls: Child[]) {
  const element = h("div", { class: "single-pane" });
  const counts = h("div", { class: "bar counts" });
  const remarks = h("div", { class: "row-remarks" });
  const following = h("div", { class: "following" });
  const actions = h("div", { class: "bar push" });
  const tip = tooltip(element);
  let row: Row | undefined;

  const listener: ItemListener = {
    hover(item, anchor) {
      text.editor.outline("hovered", item?.span ?? null);
      chips.list.mark("hovered", item?.span ?? null);
      const details = row && item ? describe(row, item) : [];
      if (anchor && details.length) tip.show(anchor, details);
      else tip.hide();
    },
    select: (item) => text.select(row, item),
  };
  const chips = new Pane("chips", "Tokens", listener, host.signal);
  const text: TextController = new TextController(element, host, {
    panes: () => [chips],
    explained: () => row?.name,
    paneOf: () => chips,
    changed: () => listener.hover(),
    read,
  });

  function read({ rows: [only], window, legend }: Reading): void {
    row = succeeded(only) ? only : undefined;
    host.report(read, succeeded(only) ? null : only.error);
    const groups = row ? groupsOf(row) : [];
    const marks = succeeded(only) ? groups.map((group) => markedText(only, group)) : [];
    text.editor.paint(window[0], marks);
    chips.set(row ? chipsOf(row, groups) : [], row && openingIndex(row));
    const key = countKey(groups);
    refill(counts, row && countsOf(row), key && h("span", { class: "push muted" }, key));
    refill(following, row && modelRemark(row));
    fill(
      remarks,
      row && chatRemarks(row, (position) => text.scrolling.reveal(position, true)),
      legend && h("div", { class: "legend" }, build(legend)),
    );
  }

  actions.append(text.specialSwitch.element);
  element.append(
    h("div", { class: "bar" }, controls, actions),
    text.editor.element,
    text.remark,
    counts,
    remarks,
    chips.element,
    following,
    text.explanation.element,
  );
  text.editor.listen(listener);
  text.scrolling.follow(chips);
  text.open();
  return {
    element,
    /** The end of the bar, for further buttons. */
    actions,
    /** The text as typed; null while it is over the limit. */
    text: () => text.text,
    refresh: () => text.refresh(),
  };
}
