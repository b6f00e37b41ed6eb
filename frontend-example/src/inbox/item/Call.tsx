import { useMemo, useState, type ReactNode } from "react";
import { Plain } from "../ui/Plain";
import { readJson } from "./json";
import { JsonTree } from "./JsonTree";
import { LONG, LongValue } from "./LongValue";

/** The tool and arguments: exactly what an approval allows. `children` are further buttons. */
export function Call({
  tool,
  argumentsText,
  children,
}: {
  tool: string | null;
  argumentsText: string | null;
  children?: ReactNode;
}) {
  const [raw, setRaw] = useState(false);
  const tree = useMemo(() => argumentsText && <JsonTree json={readJson(argumentsText)} />, [argumentsText]);

  return (
    <section className="item-call" aria-label="Tool and arguments">
      <header className="row">
        <h2 className="grow">
          <span className="muted">{tool ? "Tool " : "Arguments"}</span>
          {tool && (
            <code>
              <Plain exact>{tool}</Plain>
            </code>
          )}
        </h2>
        {children}
        {argumentsText && (
          <button type="button" className="quiet" aria-pressed={raw} onClick={() => setRaw(!raw)}>
            Raw
          </button>
        )}
      </header>
      <div>
        {raw && argumentsText ? (
          <Raw text={argumentsText} />
        ) : (
          tree || <span className="muted">No arguments</span>
        )}
      </div>
    </section>
  );
}

function Raw({ text }: { text: string }) {
  if (text.length > LONG) return <LongValue text={text} />;
  return (
    <pre className="json-raw">
      <Plain exact>{text}</Plain>
    </pre>
  );
}
