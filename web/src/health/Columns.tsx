import { Link } from "wouter";
import { type Api, api, messageOf, withId } from "../api/client";
import { Card } from "../ui/Card";
import { Markdown } from "../ui/Markdown";
import { Table } from "../ui/Table";
import { usePages } from "../ui/usePages";
import { AddCheck } from "./AddCheck";
import { useDescriptions } from "./Description";
import { columnPath } from "./LineageColumns";

/** The documented columns show at once, and the warehouse's when it has answered. */
export function Columns({ details: { id, columns, checks } }: { details: Api["Details"] }) {
  const found = api.useQuery("get", "/api/tables/{id}/columns", withId(id));
  const described = new Map(Object.entries(useDescriptions(id)?.columns ?? {}));
  const all = found.data ?? columns;
  const [shown, more] = usePages(all);
  const testsOf = (name: string) =>
    checks.filter(({ column }) => column?.toLowerCase() === name.toLowerCase());
  return (
    <Card title="Columns" count={all.length}>
      {all.length > 0 && (
        <div className="columns">
          <Table columns={["Column", "Type", "Tests", ""]}>
            {shown.map(({ name, type }) => (
              <tr key={name}>
                <td>
                  <Link className="mono plain" href={columnPath(id, name)} title="Show its lineage">
                    {name}
                  </Link>
                  <Markdown className="muted" html={described.get(name)} />
                </td>
                <td className="mono muted">{type?.toLowerCase()}</td>
                <td>{testsOf(name).length || <span className="muted">–</span>}</td>
                <td className="end">
                  <AddCheck id={id} column={name} />
                </td>
              </tr>
            ))}
          </Table>
        </div>
      )}
      {found.error && (
        <p className="muted padded">
          The warehouse’s columns are missing: {messageOf(found.error)}
        </p>
      )}
      {found.data?.length === 0 && (
        <p className="muted padded">Its columns show once it is built.</p>
      )}
      {more}
    </Card>
  );
}
