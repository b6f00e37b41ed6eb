import type { FormEvent, KeyboardEvent } from "react";

/** An `onSubmit` that hands over the form's fields by name. */
export function submitted(handle: (field: (name: string) => string, form: HTMLFormElement) => unknown) {
  return (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    const values = new FormData(event.currentTarget);
    handle((name) => String(values.get(name) ?? ""), event.currentTarget);
  };
}

/** For a text area. It presses the form's button, so it does nothing while that is disabled. */
export function submitOnCtrlEnter(event: KeyboardEvent<HTMLTextAreaElement>) {
  const { key, ctrlKey, metaKey, repeat, isComposing } = event.nativeEvent;
  if (key !== "Enter" || !(ctrlKey || metaKey) || repeat || isComposing) return;
  event.currentTarget.form?.querySelector<HTMLElement>("[type=submit]")?.click();
}
