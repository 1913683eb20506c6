/** Makes a click reach the control that it was aimed at, whatever is drawn meanwhile. */

const CONTROL = "button, input, select, summary, label, [role=row]";
// A text field is pressed to type in it, which must not hold a drawing back.
const FIELD = "input:not([type=checkbox], [type=radio])";

let pressed: Element | null = null;
const waiting = new Map<unknown, () => void>();

const controlOf = ({ target }: Event) => (target as Element).closest?.(CONTROL) ?? null;

/** A control that is drawn again is the same one if it has the same `data-key`, or else name. */
const nameOf = (control: Element) =>
  control.getAttribute("data-key") ?? control.ariaLabel ?? control.textContent;

/**
 * Calls `draw` now, or once the control that is being pressed has had its click. Replacing or
 * moving that control would lose the click. Of the drawings for one `place`, the last one waits.
 */
export function afterPress(place: unknown, draw: () => void): void {
  if (pressed?.isConnected) return void waiting.set(place, draw);
  waiting.delete(place);
  draw();
}

/** For whatever will draw afterwards. */
export const pressOver = () => new Promise<void>((done) => afterPress(done, done));

function release(): void {
  const control = pressed;
  // The click comes after the event that ends the press.
  if (control)
    setTimeout(() => {
      if (pressed === control) pressed = null;
      for (const [place, draw] of [...waiting]) afterPress(place, draw);
    });
}

/** Also drops the second click of a double click, if the first one put another control there. */
export function guardPresses(root: HTMLElement, signal: AbortSignal): void {
  const options = { capture: true, signal };
  let first: { control: Element; name: string | null } | null = null;

  function press(event: Event): void {
    const control = controlOf(event);
    if (control && !control.matches(FIELD)) pressed = control;
  }

  function onclick(event: MouseEvent): void {
    const control = controlOf(event);
    // A label passes its click on to its box.
    const whole = control?.closest("label") ?? control;
    if (event.detail === 1) first = whole && { control: whole, name: nameOf(whole) };
    if (event.detail < 2 || !whole || whole === first?.control) return;
    if (first && !first.control.isConnected && first.name === nameOf(whole)) return;
    event.preventDefault();
    event.stopPropagation();
  }

  root.addEventListener("pointerdown", press, options);
  root.addEventListener("keydown", (event) => event.key === " " && press(event), options);
  root.addEventListener("click", onclick, options);
  // An open menu keeps the pointer's release to itself.
  for (const ending of ["change", "focusout"])
    root.addEventListener(ending, (event) => event.target === pressed && release(), options);
  for (const ending of ["pointerup", "pointercancel", "keyup"])
    addEventListener(ending, release, options);
  addEventListener("pointermove", ({ buttons }) => buttons || release(), options);
}
