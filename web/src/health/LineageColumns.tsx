import { Link } from "wouter";
import { type Api, api, withId } from "../api/client";
import { lineagePath } from "../shell/paths";
import { Card } from "../ui/Card";
import { Loaded } from "../ui/Loaded";
import { usePages } from "../ui/usePages";

export const columnPath = (id: string, column: string) =>
  `${lineagePath(id)}&column=${encodeURIComponent(column)}`;

/** Choosing a column lights up its path, and choosing it again puts that out. */
export function LineageColumns({ table, chosen }: { table: Api["Table"]; chosen: string | null }) {
  const columns = api.useQuery("get", "/api/tables/{id}/columns", withId(table.id));
  const [shown, more] = usePages(columns.data ?? []);
  return (
    <Card title="Columns" count={columns.data?.length}>
      <Loaded query={columns}>
        {({ length }) =>
          length ? (
            <ul className="list traced">
              {shown.map(({ name }) => {
                const isChosen = name === chosen;
                const href = isChosen ? lineagePath(table.id) : columnPath(table.id, name);
                return (
                  <li key={name}>
                    <Link className="mono" href={href} aria-current={isChosen || undefined}>
                      {name}
                    </Link>
                  </li>
                );
              })}
            </ul>
          ) : (
            <p className="muted padded">Its columns show once it is built.</p>
          )
        }
      </Loaded>
      {more}
    </Card>
  );
}
