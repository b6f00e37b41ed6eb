import type { FormEvent } from "react";

/** An `onSubmit` that hands over the form's fields by name. */
export function submitted(handle: (field: (name: string) => string, form: HTMLFormElement) => unknown) {
  return (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    const values = new FormData(event.currentTarget);
    handle((name) => String(values.get(name) ?? ""), event.currentTarget);
  };
}
