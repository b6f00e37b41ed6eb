import "./parts.css";

/** A few numbers side by side, each under its name. */
export function Figures({ values }: { values: Record<string, string> }) {
  return (
    <dl className="figures">
      {Object.entries(values).map(([name, value]) => (
        <div key={name} className="card">
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
