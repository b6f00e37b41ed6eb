import { CircleAlert, LoaderCircle, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { messageOf } from "../api/hub";

export function Loading() {
  return (
    <output className="state loading" aria-label="Loading">
      <LoaderCircle />
    </output>
  );
}

export function Empty({
  icon: Icon,
  title,
  children,
}: {
  icon?: LucideIcon;
  title: string;
  children?: ReactNode;
}) {
  return (
    <div className="state">
      {Icon && <Icon />}
      <h2>{title}</h2>
      {children && <div className="muted">{children}</div>}
    </div>
  );
}

/** Shown instead of data that could not be loaded. */
export function Failure({ error, retry }: { error: Error; retry: () => void }) {
  return (
    <div className="state" role="alert">
      <CircleAlert />
      <h2>That did not load</h2>
      <p className="muted">{messageOf(error)}</p>
      <button type="button" onClick={retry}>
        Try again
      </button>
    </div>
  );
}

/** Shown beside an action that was refused. */
export function Refusal({ error }: { error?: Error }) {
  return (
    error && (
      <p className="note danger" role="alert">
        {messageOf(error)}
      </p>
    )
  );
}

/** Shows a read's result, or else that it is loading or has failed. */
export function Loaded<Data>(props: {
  read: { data?: Data; error?: Error; retry: () => void };
  children: (data: Data) => ReactNode;
}) {
  const { data, error, retry } = props.read;
  if (data) return props.children(data);
  return error ? <Failure error={error} retry={retry} /> : <Loading />;
}
