/** Puts the focus where a value is entered. Left on the page, what is typed next would run as shortcuts. */
export function focusFirstControl(within: Element | null | undefined, options?: FocusOptions) {
  const first = (selector: string) => within?.querySelector<HTMLElement>(selector);
  (first("input, textarea, select:not(.form-kind)") ?? first("button.form-add") ?? first("select"))?.focus(
    options,
  );
}
