import type { Api } from "../api/client";
import { Card } from "../ui/Card";
import { usePages } from "../ui/usePages";
import { duration } from "../ui/words";

/** The work that a run did not repeat. */
export function ReusedList({ reused }: { reused: Api["Reused"][] }) {
  const [shown, more] = usePages(reused, 20);
  if (!reused.length) return null;
  const saved = reused.reduce((sum, { saved }) => sum + saved, 0);
  const total = <span className="muted">{duration(saved)} of work saved</span>;
  return (
    <Card title="Reused" count={reused.length} actions={total}>
      <ul className="list reused">
        {shown.map(({ name, kind, why }) => (
          <li key={`${kind} ${name}`}>
            <div>
              <b>{name}</b> <span className="muted">{kind}</span>
              {why && <p className="muted">Because {why}.</p>}
            </div>
          </li>
        ))}
      </ul>
      {more}
    </Card>
  );
}
