import { CircleAlert, CircleCheck, TriangleAlert } from "lucide-react";
import { counted } from "../ui/parts";
import { Plain } from "../ui/Plain";
import { Refusal } from "../ui/states";
import type { Check } from "./checking";

/** The errors and warnings beneath the editor. Each leads to its line. */
export function Problems({
  id,
  check,
  onPick,
}: {
  id: string;
  check: Check;
  onPick: (line: number) => void;
}) {
  const { problems, error, checked, stale } = check;
  const errors = problems.filter(({ severity }) => severity === "error").length;
  const warnings = problems.length - errors;
  const counts = [errors && counted(errors, "error"), warnings && counted(warnings, "warning")].filter(
    Boolean,
  );

  return (
    <div className="policy-problems" aria-busy={stale}>
      <output className="row muted">
        {checked && problems.length === 0 && <CircleCheck />}
        <span id={id}>
          {checked ? counts.join(" and ") || "No errors or warnings" : error ? "Not checked" : "Checking…"}
        </span>
      </output>
      <Refusal error={error} />
      {problems.length > 0 && (
        <ul aria-label="Problems">
          {problems.map(({ line, message, severity }, index) => (
            // oxlint-disable-next-line react/no-array-index-key -- a line can have the same problem twice
            <li key={index}>
              <button
                type="button"
                className={`note ${severity === "error" ? "danger" : "warn"}`}
                onClick={() => onPick(line)}
              >
                {severity === "error" ? <CircleAlert /> : <TriangleAlert />}
                <span>
                  <span className="for-readers">{severity === "error" ? "Error. " : "Warning. "}</span>
                  <b>Line {line}:</b> <Plain>{message}</Plain>
                </span>
              </button>
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}
