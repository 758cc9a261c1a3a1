import { useState } from "react";
import { Link, useLocation } from "wouter";
import type { Api } from "../api/client";
import { lineagePath } from "../shell/paths";
import { StatusIcon } from "../ui/Status";
import { usePages } from "../ui/usePages";
import { worstFirst } from "./lineage";

interface Props {
  tables: Api["Table"][];
  /** Only its tables are listed, until something is typed. */
  layer: string | null;
}

/** The tables, worst first. Enter goes to the best match. */
export function LineageFinder({ tables, layer }: Props) {
  const [, navigate] = useLocation();
  const [typed, setTyped] = useState("");
  const sought = typed.trim().toLowerCase();
  const found = worstFirst(
    tables.filter((table) =>
      sought ? table.name.toLowerCase().includes(sought) : !layer || table.layer === layer,
    ),
  );
  const best = found.find(({ name }) => name.toLowerCase() === sought) ?? found[0];
  const [shown, more] = usePages(found, 30);
  return (
    <section className="card" aria-label="Find a table">
      <header>
        <form action={() => best && navigate(lineagePath(best.id))}>
          <input
            type="search"
            aria-label="Show only what is around a table"
            placeholder="Around a table…"
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
          />
        </form>
      </header>
      <p role="status" className={found.length ? "unseen" : "muted padded"}>
        {!found.length && `No table matches “${typed.trim() || layer}”.`}
      </p>
      <ul className="list">
        {shown.map(({ id, name, status }) => (
          <li key={id}>
            <StatusIcon status={status} />
            <Link href={lineagePath(id)}>{name}</Link>
          </li>
        ))}
      </ul>
      {more}
    </section>
  );
}
