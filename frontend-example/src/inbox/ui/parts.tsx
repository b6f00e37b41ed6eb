import { useId, type ReactNode } from "react";
import { Plain } from "./Plain";
import "./parts.css";

export function Section(props: {
  title: string;
  hint?: ReactNode;
  action?: ReactNode;
  children?: ReactNode;
}) {
  const heading = useId();
  return (
    <section className="stack" aria-labelledby={heading}>
      <header className="row">
        <div className="entry-line-text">
          <h2 id={heading}>{props.title}</h2>
          {props.hint && <p className="muted">{props.hint}</p>}
        </div>
        {props.action}
      </header>
      {props.children}
    </section>
  );
}

/** A line of a list, with its buttons as `children`. */
export function Entry(props: { name: string; tags?: ReactNode; detail: ReactNode; children?: ReactNode }) {
  return (
    <li className="row">
      <div className="entry-line-text">
        <div className="row">
          <Name>{props.name}</Name>
          {props.tags}
        </div>
        <small>{props.detail}</small>
      </div>
      {props.children && <div className="row entry-line-buttons">{props.children}</div>}
    </li>
  );
}

export function Name({ children }: { children: string }) {
  return (
    <b className="entry-line-name">
      <Plain>{children}</Plain>
    </b>
  );
}

export function namesOf(named: { name: string }[]): string {
  return named.map(({ name }) => name).join(", ");
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** A checkbox, which `children` explain. */
export function Choice(props: {
  name: string;
  value: string;
  label: string;
  on: boolean;
  children: ReactNode;
}) {
  const text = (
    <>
      <Plain>{props.label}</Plain> <small>{props.children}</small>
    </>
  );
  return (
    <label className="check">
      <input type="checkbox" name={props.name} value={props.value} defaultChecked={props.on} />
      <span className="settings-choice">{text}</span>
    </label>
  );
}

/** The values of a form's ticked checkboxes of one name. */
export function ticked<Value extends string>(form: HTMLFormElement, name: string): Value[] {
  return new FormData(form).getAll(name) as Value[];
}
