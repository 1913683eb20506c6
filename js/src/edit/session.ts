/** What `EditView` shares with Python, and the page's side of it: the recipe and its history. */
import type { CompareState } from "../compare/state";
import { within, type Answers, type Host } from "../shared/host";
import { textAnswers, type HeldText } from "../text/answers";

const ROLES = ["normalizer", "pre_tokenizer", "post_processor", "decoder"] as const;
export type Role = (typeof ROLES)[number];

export type Choices = Record<string, string[]>;

/** As tokenizer.json writes it. */
export type Stage = { type: string } & Record<string, unknown>;

/** A stage in a role's list. Controls name it by `key`, which it keeps when it moves or changes. */
export interface Line {
  key: string;
  stage: Stage;
  isOn: boolean;
}
type Lines = Record<Role, Line[]>;

/** See `widgets/edit/recipe.py`. */
export interface Recipe {
  edits: Record<string, unknown>;
  extended_by: object[];
}

export interface EditState extends CompareState {
  edits: Recipe["edits"];
  _extended_by: Recipe["extended_by"];
  /** `corpus` is what was measured. `menu` has each type of stage, with example options. */
  _about: {
    name: string;
    corpus: "whole" | "sample" | null;
    menu: Record<Role, Record<string, object>>;
    /** By option, the words that it can be. */
    choices: Choices;
  };
  /** Only these know the stages that are switched off. */
  _lines: Partial<Lines>;
  /** The key of the line whose form is open. */
  _open: string | null;
}

export interface AddedToken {
  id: number;
  content: string;
  flags: string[];
}

/** The edited tokenizer, as the forms show it. */
export interface Parts {
  recipe: Recipe;
  model: string;
  stages: Record<Role, Stage[]>;
  /** Null unless exactly one regular expression splits the words. */
  pattern: string | null;
  added: AddedToken[];
  roles: Record<string, string | null>;
  limit: number | null;
  template: string | null;
  code: string;
}

export interface Cell {
  before: string;
  after: string | null;
  trend: "better" | "worse" | null;
}

export interface Figures {
  columns: string[];
  rows: [label: string, cells: Cell[]][];
  remarks: string[];
}

/** What the text and the corpus lose after the edits. */
export interface Losses {
  count: number;
  /** The first ones, each with its name. */
  characters: [string, string][];
  /** What would add the tokens that are missing. "train" if the files have no vocabulary. */
  addedBy: "extend" | "train" | null;
  /** The stages that drop some of them. */
  droppedBy: string[];
  /** Whether tokens are missing for what those stages would then let through. */
  addsAfterChange: boolean;
  /** The figures are a sample's, and no extension has read the whole corpus. */
  isRestUnread: boolean;
}

interface HeldEdit {
  parts: Parts;
  text: HeldText;
  losses: Losses;
  figures: Figures | null;
  notes: string[];
}

interface Asked {
  recipe: Recipe;
  text?: string;
}

const sameRecipe = (a: Recipe, b: Recipe) =>
  JSON.stringify([a.edits, a.extended_by]) === JSON.stringify([b.edits, b.extended_by]);

const heldFor = (held: HeldEdit, { recipe }: Asked) =>
  sameRecipe(held.parts.recipe, recipe) ? held : undefined;

export const editAnswers: Answers<HeldEdit> = {
  ...within(textAnswers, (held: HeldEdit, asked: Asked) => [heldFor(held, asked)?.text]),
  "edit.parts": (held, asked: Asked) => heldFor(held, asked)?.parts,
  "edit.figures": (held, asked: Asked) => heldFor(held, asked)?.figures,
  "edit.notes": (held, asked: Asked) => heldFor(held, asked)?.notes,
  "edit.losses": (held, asked: Asked) =>
    asked.text === held.text.text ? heldFor(held, asked)?.losses : undefined,
};

/** `_Controls.use`, in `widgets/edit/view.py`, takes these. Lines become stages first. */
export type Change =
  | { control: "stages"; role: Role; lines: Line[] }
  | { control: "pattern"; pattern: string }
  | { control: "add"; token: { content: string } & Record<string, unknown> }
  | { control: "rename"; old: string; new: string }
  | { control: "remove"; content: string }
  | { control: "role"; role: string; token: string }
  | { control: "limit"; limit: number | string | null }
  | { control: "chat_template"; template: string }
  | { control: "extend"; text: string }
  | { control: "keep"; text: string; stages: string[] };

interface Step {
  parts: Parts;
  lines: Lines;
}

export const newKey = () => Math.random().toString(36).slice(2);

const isSame = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

/** The lines for `stages`. Each keeps the key of the old one most like it, and those off stay. */
function linesFor(stages: Stage[], old: Line[]): Line[] {
  const free = new Set(old);
  const keys: (string | undefined)[] = [];
  const likenesses = [
    (line: Line, stage: Stage) => line.isOn && isSame(line.stage, stage),
    (line: Line, stage: Stage) => line.isOn && line.stage.type === stage.type,
    (line: Line, stage: Stage) => isSame(line.stage, stage),
  ];
  for (const isLike of likenesses)
    stages.forEach((stage, at) => {
      const line = keys[at] ? undefined : [...free].find((each) => isLike(each, stage));
      if (line && free.delete(line)) keys[at] = line.key;
    });
  const lines = stages.map((stage, at) => ({ key: keys[at] ?? newKey(), stage, isOn: true }));
  old.forEach((line, at) => free.has(line) && !line.isOn && lines.splice(at, 0, line));
  return lines;
}

function stepOf(parts: Parts, old: Partial<Lines>): Step {
  const lines = ROLES.map((role) => [role, linesFor(parts.stages[role], old[role] ?? [])]);
  return { parts, lines: Object.fromEntries(lines) };
}

/** A change counts only once Python has built its result. */
export class Session {
  /** Why a change failed, and the place that shows it. It stays until the user's next action. */
  error: { place: string; message: string } | null = null;
  private step: Step;
  private earlier: Step[] = [];
  private later: Step[] = [];
  private queue = Promise.resolve();
  private queued = 0;
  private renamed = new Map<string, string>();

  constructor(
    private host: Host<EditState>,
    parts: Parts,
    private changed: (isNewResult: boolean) => void,
  ) {
    this.step = stepOf(parts, host.traits.get("_lines"));
    for (const name of ["edits", "_extended_by"] as const)
      host.traits.watch(name, () => this.enqueue("", () => this.followPython()));
  }

  get parts(): Parts {
    return this.step.parts;
  }

  get lines(): Lines {
    return this.step.lines;
  }

  /** Whether further changes wait behind the one that is being shown. */
  get isBusy(): boolean {
    return this.queued > 1;
  }

  get canUndo(): boolean {
    return this.earlier.length > 0;
  }

  get canRedo(): boolean {
    return this.later.length > 0;
  }

  /** The added token that was drawn as `content`, as it is after the changes made since. */
  token(content: string): AddedToken | undefined {
    const named = (name?: string) => this.parts.added.find((token) => token.content === name);
    return named(content) ?? named(this.renamed.get(content));
  }

  /**
   * `make` runs when the changes before it are done, so that it builds on their result. It gives
   * nothing if its target is gone by then.
   */
  change(place: string, make: () => Change | undefined): void {
    this.enqueue(place, async () => {
      const change = make();
      if (!change) return this.changed(false);
      let [sent, lines]: [object, Lines] = [change, this.lines];
      if (change.control === "stages") {
        const stages = change.lines.filter(({ isOn }) => isOn).map(({ stage }) => stage);
        sent = { control: "stages", role: change.role, stages };
        lines = { ...lines, [change.role]: change.lines };
      }
      const asked = { recipe: this.parts.recipe, change: sent };
      const parts = await this.host.request<Parts>("edit.change", asked);
      if (change.control === "rename")
        for (const [from, to] of [...this.renamed, [change.old, change.old]])
          if (to === change.old) this.renamed.set(from, change.new);
      this.advance(stepOf(parts, lines));
    });
  }

  undo(): void {
    this.enqueue("", async () => this.travel(this.earlier, this.later));
  }

  redo(): void {
    this.enqueue("", async () => this.travel(this.later, this.earlier));
  }

  private enqueue(place: string, work: () => Promise<void>): void {
    const seen = this.error;
    this.queued++;
    this.queue = this.queue
      .then(() => {
        if (this.error === seen) this.error = null;
        return work();
      })
      .catch((error: Error) => {
        this.error = { place, message: error.message };
        this.changed(false);
      })
      .finally(() => this.queued--);
  }

  private async followPython(): Promise<void> {
    const recipe = recipeOf(this.host);
    if (sameRecipe(recipe, this.parts.recipe)) return;
    const parts = await this.host.request<Parts>("edit.parts", { recipe });
    this.advance(stepOf(parts, this.lines), true);
  }

  private advance(step: Step, isFromPython = false): void {
    if (isSame(step, this.step)) return this.changed(false);
    this.earlier.push(this.step);
    this.later = [];
    this.show(step, isFromPython);
  }

  private travel(from: Step[], to: Step[]): void {
    const step = from.pop();
    if (!step) return this.changed(false);
    to.push(this.step);
    this.show(step);
  }

  private show(step: Step, isFromPython = false): void {
    if (this.host.signal.aborted) return;
    this.step = step;
    const { edits, extended_by } = step.parts.recipe;
    // Python may have moved on meanwhile, and must not be set back.
    const recipe = isFromPython ? {} : { edits, _extended_by: extended_by };
    this.host.traits.set({ ...recipe, _lines: step.lines });
    this.changed(true);
  }
}

export function recipeOf({ traits }: Host<EditState>): Recipe {
  return { edits: traits.get("edits"), extended_by: traits.get("_extended_by") };
}
